"""Locks as the engine and the screens see them. The code that takes them is in `dagmux.worker.locks`."""
