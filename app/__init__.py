"""The Weald service: the engine behind an HTTP API."""

from app.tuning import tune_process

__version__ = "0.2.0.dev0"

tune_process()  # here, since it must come before the engine is imported
