"""The package version, in a separate module so that importing it creates no cycle through the package root."""

__version__ = "0.3.0"
