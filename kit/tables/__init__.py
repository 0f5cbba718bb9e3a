"""Data and prediction files, as people really save them."""
