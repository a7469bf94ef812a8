"""What the command line and the TUI share: reading runs, and asking the engine to change them."""
