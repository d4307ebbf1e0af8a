"""What the service refuses, beyond what the engine does. `app.http.problems` gives each its status."""

from engine.errors import WealdError


class RequestError(WealdError):
    """The request's fields or framing are wrong."""


class UnauthorizedError(WealdError):
    """The request lacks the API key."""


class ForbiddenError(WealdError):
    """There is no API key, and the request does not come straight from this machine."""


class NotFoundError(WealdError):
    """There is no such model, alias, tree or job."""


class SlowClientError(WealdError):
    """The body did not arrive in time."""


class ConflictError(WealdError):
    """The change would break something that is still in use."""


class BusyError(WealdError):
    """The queue is full. The same request may succeed later."""


class UnavailableError(WealdError):
    """The service is starting, stopping, or short of memory for now."""


class StorageError(WealdError):
    """The data folder could not be written, or is not one that this release can use."""


class OutageError(StorageError):
    """The database or the files' storage does not answer, for now."""


class DamagedModelError(WealdError):
    """A stored file is missing, or is no longer what was written."""


def describe_failure(error: BaseException) -> str:
    """What the client may be told."""
    if isinstance(error, MemoryError):
        return "The service ran out of memory. Send fewer rows, or try again later."
    bug = "The service failed. Its log has the cause, under the id of this request or job."
    return str(error)[:2_000].encode(errors="replace").decode() if isinstance(error, WealdError) else bug
