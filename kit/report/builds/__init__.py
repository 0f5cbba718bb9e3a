"""The views of a build matrix."""
