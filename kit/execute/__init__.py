"""Running notebooks: papermill, matrices and repeats."""
