"""Turning the operator's requests and the workers' reports into steps."""
