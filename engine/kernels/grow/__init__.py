"""Grow trees from a table of ranks."""
