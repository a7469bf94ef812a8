"""BMAD's stories, from its sprint status, its epics and its story files."""
