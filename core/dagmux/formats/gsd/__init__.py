"""GSD's phases and their PLAN.md files."""
