"""The version of the package, which the driver and every worker must share."""

__version__ = "0.1.0"
