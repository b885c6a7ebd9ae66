"""The public functions: each joins storage, the runtime and the mathematics into one job."""
