"""The one path from encoded rows to an answer, which /predict and the inference protocol share."""

from collections.abc import Callable
from typing import TypeVar

from app.service import Service
from engine import Model
from engine.columns import Encoded
from engine.options import PredictOptions
from engine.results import Answer

T = TypeVar("T")
# A hop to a thread and back costs about a tenth of this.
_QUICK_MICROSECONDS = 1_000
_MICROSECONDS_TO_WRITE_A_SHARE = 0.1


async def predict(
    service: Service, model: Model, rows: Encoded, options: PredictOptions, write: Callable[[Answer], T]
) -> T:
    """`write` puts the answer in the protocol's form, on the thread that found it."""
    settings, n_rows = service.settings, len(rows.matrix)

    def answer() -> T:
        found = model.answer(rows.matrix, options, limits=settings, threads=settings.threads)
        found.warnings = rows.warnings + found.warnings
        service.metrics.predicted_rows.inc(n_rows)
        return write(found)

    effort = (
        model.effort(n_rows, options) + n_rows * len(model.classes or ()) * _MICROSECONDS_TO_WRITE_A_SHARE
    )
    return await service.compute(
        answer, is_quick=effort <= _QUICK_MICROSECONDS and _is_warm(service, options)
    )


def _is_warm(service: Service, options: PredictOptions) -> bool:
    """The event loop must never be the one to compile a kernel."""
    is_plain = options.voting == "average" and not options.explain and options.quantiles is None
    return service.is_ready and is_plain
