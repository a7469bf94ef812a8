"""How each kind of host grants a place and runs a command in it. `protocol.Place` is all that they share."""
