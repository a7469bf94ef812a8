"""Contract files in Specflow's format: rules that a brief states and that code enforces on the diff."""
