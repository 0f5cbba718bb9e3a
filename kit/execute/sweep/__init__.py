"""A check under many seeds: its processes, its progress, and the run that comes of it."""
