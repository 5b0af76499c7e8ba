"""Measurements of speed and memory. Each module's `main` prints its figures; `docs/measured` holds them."""
