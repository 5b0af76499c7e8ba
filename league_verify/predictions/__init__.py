"""The table of predictions, worked out from the entries, and again from an outside copy of the prices."""
