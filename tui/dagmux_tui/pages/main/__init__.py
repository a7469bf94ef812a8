"""The main page and its panels."""
