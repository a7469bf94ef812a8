"""Results that pass between tasks as files, and judges' verdicts."""
