"""What the engine keeps on disk: the database with its migrations, and each run's environment."""
