"""The chores that run beside the loop: watching workers, snapshots, collisions and alerts."""
