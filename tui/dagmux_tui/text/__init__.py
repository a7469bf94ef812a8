"""What the cockpit says, as spans of text whose colours are named by meaning."""
