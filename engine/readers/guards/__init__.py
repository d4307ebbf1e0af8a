"""Measure a file before it is parsed, since a small one can stand for a vast table."""
