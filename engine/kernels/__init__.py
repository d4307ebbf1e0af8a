"""The compiled loops. They check no bounds and allocate nothing: their Python callers do both."""
