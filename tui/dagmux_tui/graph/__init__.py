"""The plan as a picture: tasks are folded, reduced to a shape, laid out in columns, wired and drawn."""
