"""An agent as the planner: it writes a plan for a goal, or finds what in a plan can run at once."""
