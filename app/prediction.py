"""The one path from a request's rows to its answer, which /predict and the inference protocol share."""

from collections.abc import Callable
from typing import NamedTuple

from starlette.responses import Response

from app.service import Service
from engine import Model
from engine.data import Encoded
from engine.options import PredictOptions
from engine.results import Answer

# A hop to a thread and back costs about a tenth of this.
_QUICK_MICROSECONDS = 1_000
_MICROSECONDS_TO_WRITE_A_SHARE = 0.1
# The first question of a kind may have to compile a kernel, which the event loop must not wait for.
_answered_kinds: set[object] = set()


class Question(NamedTuple):
    model: Model
    options: PredictOptions
    encode: Callable[[], Encoded]
    write: Callable[[Answer], Response]  # in the protocol's own form


async def predict(service: Service, question: Question, is_small: bool) -> Response:
    """The event loop encodes a small request itself, and answers it too if that is quick."""
    if not is_small:
        return await service.compute(lambda: _answer(service, question, question.encode()))
    rows = question.encode()
    if _kind(question) in _answered_kinds and _is_quick(question.model, question.options, len(rows.matrix)):
        return _answer(service, question, rows)
    return await service.compute(_answer, service, question, rows)


def _answer(service: Service, question: Question, rows: Encoded) -> Response:
    settings = service.settings
    answer = question.model.answer(rows.matrix, question.options, limits=settings, threads=settings.threads)
    answer.warnings = rows.warnings + answer.warnings
    service.metrics.predicted_rows.inc(len(rows.matrix))
    _answered_kinds.add(_kind(question))
    return question.write(answer)


def _kind(question: Question) -> object:
    return type(question.model), question.options.explain, question.options.quantiles is None


def _is_quick(model: Model, options: PredictOptions, n_rows: int) -> bool:
    writing = n_rows * len(model.classes or ()) * _MICROSECONDS_TO_WRITE_A_SHARE
    return model.effort(n_rows, options) + writing <= _QUICK_MICROSECONDS
