"""The door to GitHub, through the `gh` program and its login."""
