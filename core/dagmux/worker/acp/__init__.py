"""The client of the Agent Client Protocol, which runs in a worker's pane with the agent as its child."""
