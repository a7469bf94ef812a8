"""The jobs of one worker, and the clean-up after them."""
