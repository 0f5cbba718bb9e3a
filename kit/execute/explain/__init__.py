"""Proving a cause by retraining: move factors from one run to the other until its result appears."""
