"""What the service refuses, beyond what the engine does. `app.problems` gives each its status."""

from engine.errors import WealdError


class RequestError(WealdError):
    """The request's fields or framing are wrong."""


class UnauthorizedError(WealdError):
    """The request lacks the API key."""


class ForbiddenError(WealdError):
    """There is no API key, and the request does not come straight from this machine."""


class NotFoundError(WealdError):
    """There is no such model, alias, tree or job."""


class ConflictError(WealdError):
    """The change would break something that is still in use."""


class BusyError(WealdError):
    """The queue is full. The same request may succeed later."""


class UnavailableError(WealdError):
    """The service is starting or stopping."""


class StorageError(WealdError):
    """The data folder could not be written, or is not one that this release can use."""


class DamagedModelError(WealdError):
    """A stored file is missing, or is no longer what was written."""
