"""One league on one computer: its home and settings, and the logs, alerts and signs of life that it gives."""
