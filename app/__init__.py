"""The AI Trading League."""

import sys

from app.moved import Finder

__version__ = "1.1.0"

sys.meta_path.insert(0, Finder())
