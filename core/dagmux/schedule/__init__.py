"""Pure scheduling: which tasks start now, and how long a plan would take."""
