"""Passes as Dask graphs, on threads or on a cluster."""
