"""The run record, the store, environment capture and data fingerprints."""
