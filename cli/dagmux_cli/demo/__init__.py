"""The demo: a scratch repository, scripted workers, and the show around them. The engine is the real one."""
