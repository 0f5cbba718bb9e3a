"""Running a check under a seed, and judging what comes of it."""
