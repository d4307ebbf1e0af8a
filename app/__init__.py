"""The Weald service: the engine behind an HTTP API."""

from app.tuning import tune_process

tune_process()  # here, since it must come before the engine is imported
