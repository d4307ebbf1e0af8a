"""The one path from a request's rows to its answer, which /predict and the inference protocol share."""

from collections.abc import Callable
from typing import Generic, NamedTuple

from app.services.service import Service
from app.services.threads import T
from engine import Encoded, Model
from engine.options import PredictOptions
from engine.results import Answer

# A hop to a thread and back costs about a tenth of this.
_QUICK_MICROSECONDS = 1_000
_MICROSECONDS_TO_WRITE_A_SHARE = 0.1
# The first request of a kind may have to compile a kernel, which the event loop must not wait for.
_answered_kinds: set[object] = set()


class PredictionRequest(NamedTuple, Generic[T]):
    model: Model
    options: PredictOptions
    encode: Callable[[], Encoded]
    write: Callable[[Answer], T]  # in the protocol's own form


async def predict(service: Service, request: PredictionRequest[T], is_small: bool) -> T:
    """The event loop encodes a small request itself, and answers it too if that is quick."""
    if not is_small:
        return await service.compute(lambda: _answer(service, request, request.encode()))
    rows = request.encode()
    if _kind(request) in _answered_kinds and _is_quick(request.model, request.options, len(rows.matrix)):
        return _answer(service, request, rows)
    return await service.compute(_answer, service, request, rows)


def _answer(service: Service, request: PredictionRequest[T], rows: Encoded) -> T:
    answer = request.model.answer(
        rows.matrix, request.options, limits=service.settings, threads=service.settings.threads
    )
    answer.warnings = rows.warnings + answer.warnings
    service.metrics.predicted_rows.inc(len(rows.matrix))
    _answered_kinds.add(_kind(request))
    return request.write(answer)


def _kind(request: PredictionRequest[T]) -> object:
    return type(request.model), request.options.explain, request.options.quantiles is None


def _is_quick(model: Model, options: PredictOptions, n_rows: int) -> bool:
    writing = n_rows * len(model.classes or ()) * _MICROSECONDS_TO_WRITE_A_SHARE
    return model.effort(n_rows, options) + writing <= _QUICK_MICROSECONDS
