"""The actions that pages offer, and the keys that are bound to them."""
