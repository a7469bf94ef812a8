"""Reading plans in every format, and marking tasks done in them. `registry` lists the formats."""
