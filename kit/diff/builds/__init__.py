"""The build matrix: runs of checks, compared across environments and over time."""
