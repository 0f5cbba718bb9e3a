"""Numerical checks. Each raises an AssertionError with a report when it fails."""
