"""One task in one fresh kernel: the process, papermill, and what may be stored of the result."""
