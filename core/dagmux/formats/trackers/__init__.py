"""Plans that are lists of records, each with an id and a status."""
