"""One module for each screen. Each declares its keys as `ACTIONS`."""
