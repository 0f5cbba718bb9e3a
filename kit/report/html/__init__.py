"""The report as one HTML file, and the summary that a notebook shows."""
