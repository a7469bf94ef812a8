"""The brief that tells a worker its task."""
