"""The AI Trading League."""

__version__ = "1.0.0"
