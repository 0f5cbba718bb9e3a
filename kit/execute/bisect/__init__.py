"""Finding the release or the commit at which something changes."""
