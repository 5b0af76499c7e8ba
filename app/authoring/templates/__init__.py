"""Each of these is copied out as a new machine's `agent.py`."""
