"""The AI Trading League."""

__version__ = "2.0.0"
