"""The fault campaign: fits on a real cluster and store, while processes die and requests fail."""
