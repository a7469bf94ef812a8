"""Configuration: its keys, and how its layers are read."""
