"""What a run achieved and where its time went: as data, as text and as Markdown."""
