"""One module per training library: train, export, describe."""
