"""Comparing two forests."""
