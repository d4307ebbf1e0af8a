"""A client for a Weald service. It loads nothing of the engine."""

from weald.client.client import Client
from weald.client.connection import ServiceError

__all__ = ["Client", "ServiceError"]
