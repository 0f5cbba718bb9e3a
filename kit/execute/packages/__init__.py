"""The `packages` parameter: other releases of libraries, for one kernel."""
