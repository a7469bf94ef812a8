"""The agent programs that a worker can be: how each is started, and how its state is read."""
