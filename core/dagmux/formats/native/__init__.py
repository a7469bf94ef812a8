"""dagmux's own TOML plans."""
