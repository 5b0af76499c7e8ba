"""One module for each study. Its `study` returns a `Report`."""
