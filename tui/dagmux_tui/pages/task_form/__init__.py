"""The form for a task, and its fields."""
