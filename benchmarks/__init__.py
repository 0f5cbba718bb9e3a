"""Each speed claim beside its baseline, measured in one run: `make bench`."""
