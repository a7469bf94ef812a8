"""The checker's findings, one module for each subject. `plan/check.py` gathers them."""
