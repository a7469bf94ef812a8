"""Helpers that know nothing of runs: text, files and folders."""
