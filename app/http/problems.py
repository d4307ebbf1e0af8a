"""Every error as an answer: RFC 9457 problem+json, or under /v2 that protocol's own shape."""

import json
import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Scope

from app import errors
from engine.errors import (
    MAX_PLACES,
    BodyTooLargeError,
    CancelledError,
    ClusterError,
    MissingExtraError,
    Place,
    UnknownCodingError,
    WealdError,
)
from engine.results import optional

PROBLEM_JSON = "application/problem+json"
_MAX_DETAIL = 2_000
# In pydantic's path to a fault, the members of a union appear under the names of their types.
_TYPE_NAME = re.compile(r"[\w-]+\[.*|(constrained-)?(bool|int|float|str)")
# Any other error of ours is the client's to mend: 422.
_STATUSES: dict[type[WealdError], int] = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.SlowClientError: 408,
    errors.ConflictError: 409,
    BodyTooLargeError: 413,
    UnknownCodingError: 415,
    errors.BusyError: 429,
    errors.DamagedModelError: 500,
    MissingExtraError: 501,
    errors.UnavailableError: 503,
    errors.OutageError: 503,
    CancelledError: 503,
    ClusterError: 503,
    errors.StorageError: 507,
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "5"},
}


class Fault(BaseModel):
    detail: str
    column: str | None = optional("The column at fault.")
    row: int | None = optional("The row at fault, counting from 1.")


class Problem(BaseModel):
    title: str
    status: int
    detail: str
    errors: list[Fault] = Field(description="At most 20 places.")


class InferenceError(BaseModel):
    error: str


def is_expected(error: BaseException) -> bool:
    return isinstance(error, WealdError | HTTPException | RequestValidationError)


def problem_of(error: BaseException) -> Problem:
    if isinstance(error, RequestValidationError):
        error = invalid_fields(error.errors())
    if isinstance(error, WealdError):
        return _problem(_STATUSES.get(type(error), 422), str(error), error.places)
    if isinstance(error, HTTPException):
        return _problem(error.status_code, f"{error.detail}. The routes are listed at /docs.")
    return _problem(503 if isinstance(error, MemoryError) else 500, errors.describe_failure(error))


def error_response(error: BaseException, scope: Scope) -> Response:
    problem = problem_of(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(problem.status)
    if f"{scope['path']}/".startswith(f"{scope.get('root_path', '')}/v2/"):
        status = 400 if problem.status == 422 else problem.status
        return Response(json.dumps({"error": problem.detail}), status, headers, "application/json")
    return Response(problem.model_dump_json(), problem.status, headers, PROBLEM_JSON)


def invalid_fields(faults: Sequence[Any]) -> errors.RequestError:
    """Pydantic's findings, without the input that it quotes, which may be huge or not valid JSON."""
    details = [_describe(fault) for fault in faults[:MAX_PLACES]]
    return errors.RequestError(" ".join(details[:3]), map(Place, details))


def _describe(fault: Any) -> str:
    steps = [str(step)[:80] for step in fault["loc"] if not _TYPE_NAME.fullmatch(str(step))]
    message = fault["msg"].removeprefix("Value error, ").removesuffix(".")
    return f"Field {'.'.join(steps)!r}: {message}." if steps else f"{message}."


def _problem(status: int, detail: str, places: Sequence[Place] = ()) -> Problem:
    faults = [
        Fault(
            detail=_printable(place.detail), column=place.column and _printable(place.column), row=place.row
        )
        for place in places
    ]
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, detail=_printable(detail), errors=faults)


def _printable(text: str) -> str:
    """Short, and free of the lone surrogates that UTF-8 cannot hold."""
    return text[:_MAX_DETAIL].encode(errors="replace").decode()
