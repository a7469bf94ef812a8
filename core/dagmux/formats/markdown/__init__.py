"""Plans that are one Markdown document."""
