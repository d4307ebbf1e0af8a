"""The Weald service: the engine behind an HTTP API."""

__version__ = "0.1.0"
