"""Themes: their files, the styles made from them, and putting one on the app."""
