"""A table as it arrives, before its cells have a meaning."""
