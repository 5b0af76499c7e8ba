"""Machines: their folders and snapshots, their processes, and what is said to them."""
