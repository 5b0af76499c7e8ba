"""A machine: its page, its robots, its decisions and its conversations with its model."""
