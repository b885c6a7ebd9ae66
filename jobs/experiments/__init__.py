"""Accuracy experiments, run through the public functions: `python -m jobs.experiments`."""
