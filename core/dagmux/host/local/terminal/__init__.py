"""Reading an agent's state off its pane, and typing to it."""
