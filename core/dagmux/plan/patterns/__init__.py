"""Patterns of parallel work: templates that turn one table of a plan into ordinary tasks."""
