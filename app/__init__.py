"""The AI Trading League."""

__version__ = "1.1.0"
