"""Exact posteriors over what a row leaves unobserved."""
