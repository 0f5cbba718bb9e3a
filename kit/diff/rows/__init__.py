"""Comparing two tables of predictions."""
