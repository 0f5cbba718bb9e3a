"""H2O's MOJO files."""
