"""From failing tests to a plan whose tasks cannot collide."""
