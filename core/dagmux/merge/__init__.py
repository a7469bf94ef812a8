"""Merging by structure where git's merge by lines gives up, and reading symbols with the same parsers."""
