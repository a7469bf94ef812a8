"""What pages are built from: their base classes, the dialogs, and the registry of their names."""
