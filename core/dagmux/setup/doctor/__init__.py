"""What `dagmux doctor` checks. It calls no model, and changes nothing without consent."""
