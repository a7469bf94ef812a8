"""One module for each kind of event. Each calls the rules."""
