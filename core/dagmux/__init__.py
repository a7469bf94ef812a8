"""The library and the engine. Nothing is imported here: worker commands pay for every module."""

__version__ = "0.2.0"
