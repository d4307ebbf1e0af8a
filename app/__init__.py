"""The Weald service: the engine behind an HTTP API."""

import os

__version__ = "0.1.0"

if os.environ.get("WEALD_THREADS", "").isdecimal():  # polars sizes its own pool once, as it is imported
    os.environ["POLARS_MAX_THREADS"] = os.environ["WEALD_THREADS"]
