"""The rules that read cells as numbers, dates and categories."""
