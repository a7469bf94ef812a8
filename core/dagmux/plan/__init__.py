"""Plans: the task graph, how it is read, and what is wrong with it."""
