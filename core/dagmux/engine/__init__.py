"""The process that stores each event and carries out the jobs that follow from it."""
