"""What runs inside a worker's pane. Standard library only, because it starts on every call."""
