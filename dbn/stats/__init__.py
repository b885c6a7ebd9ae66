"""Blocks of rows, their summaries and the compiled kernels, all on plain arrays."""
