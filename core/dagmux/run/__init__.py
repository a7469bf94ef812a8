"""A run as pure data, and the function that takes it from one event to the next."""
