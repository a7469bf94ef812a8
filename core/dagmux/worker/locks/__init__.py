"""Taking locks: the order of service, the queue on disk, and the commands that hold a lock."""
