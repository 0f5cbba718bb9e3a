"""A check under many seeds. Start at `sweeping.run_sweep`.

The way out:  request -> pool (or on_dask) -> runners -> process -> worker -> `kit.checks.seeds`
The way back: protocol's batches -> tally -> result, and a stored run
To resume:    the journal keeps the batches, and `sources` tells whether the code is still the same
"""
