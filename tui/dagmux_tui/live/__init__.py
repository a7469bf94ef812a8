"""The open run: its latest state, and the requests on their way to its engine."""
