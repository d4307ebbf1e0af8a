"""The one path from encoded rows to an answer, which /predict and the inference protocol share."""

from collections.abc import Callable
from typing import NamedTuple

from app.services.budget import Claim
from app.services.service import Service
from app.services.threads import LONG, SMALL_MICROSECONDS
from app.store.registry import Stored
from engine import Encoded
from engine.options import PredictOptions
from engine.results import Answer

# A hop to a thread and back costs about a tenth of this.
_QUICK_MICROSECONDS = 1_000
_MICROSECONDS_TO_WRITE_A_NUMBER = 0.1
_BYTES_PER_KEPT_CELL = 120
# The first request of a kind may have to compile a kernel, which the event loop must not wait for.
_answered_kinds: set[object] = set()


class PredictionRequest[T](NamedTuple):
    stored: Stored
    options: PredictOptions
    rows: Encoded
    write: Callable[[Answer], T]  # in the protocol's own form

    def is_quick(self) -> bool:
        """Whether the event loop should answer it itself."""
        return self._kind() in _answered_kinds and self._effort() <= _QUICK_MICROSECONDS

    def try_claim_as_small(self, claim: Claim) -> bool:
        """Whether it may be answered in the turn that read it. If so, `claim` now holds the memory."""
        size = self._answer_bytes()
        is_small = self._effort() <= SMALL_MICROSECONDS and claim.is_small(answer=size)
        return is_small and self._kind() in _answered_kinds and claim.try_hold("answer", size)

    def answer(self, service: Service) -> T:
        settings, rows = service.settings, self.rows
        answer = self.stored.model.answer(
            rows.matrix, self.options, limits=settings, threads=settings.threads
        )
        answer.warnings, answer.kept = rows.warnings + answer.warnings, rows.kept
        service.metrics.predicted_rows.inc(len(rows.matrix))
        service.traffic.count(self.stored, rows, answer, self.options.voting == "average")
        return self.write(answer)

    async def answer_in_turn(self, service: Service, claim: Claim) -> T:
        await claim.hold("answer", self._answer_bytes())
        may_compile = self.options.explain and self._kind() not in _answered_kinds
        written = await service.turns.run(
            claim, self.answer, service, effort=LONG if may_compile else self._effort()
        )
        _answered_kinds.add(self._kind())
        return written

    def _answer_bytes(self) -> int:
        n_rows, n_kept = len(self.rows.matrix), len(self.rows.kept or ())
        return self.stored.model.answer_bytes(n_rows, self.options) + n_rows * n_kept * _BYTES_PER_KEPT_CELL

    def _kind(self) -> object:
        return type(self.stored.model), self.options.explain, self.options.quantiles is None

    def _effort(self) -> float:
        n_rows, width = (
            len(self.rows.matrix),
            1 + len(self.stored.model.classes or self.options.quantiles or ()),
        )
        width += 5 * len(self.rows.kept or ())  # each passes through a Python object
        return (
            self.stored.model.effort(n_rows, self.options) + n_rows * width * _MICROSECONDS_TO_WRITE_A_NUMBER
        )
