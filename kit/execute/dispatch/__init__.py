"""Dealing tasks out: to kernels on this machine, or to the workers of a Dask scheduler."""
