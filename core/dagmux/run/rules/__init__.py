"""The rules by which a run moves on. Each changes a draft."""
