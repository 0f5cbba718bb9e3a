"""Pure functions from runs and files to a comparison. Nothing here knows an engine."""
