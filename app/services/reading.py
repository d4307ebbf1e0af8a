"""Reading a body within the memory that has been claimed for it.

A packed file does not show how large it will become. So each request is read under limits of its own,
which start at the size of its body and which its claim pays for. When a reader refuses to pass one of them,
before it has allocated anything, the limit and the claim are raised, and the reading starts again.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import engine
from app.services.budget import Claim
from app.services.threads import Turns
from app.settings import Settings
from engine.errors import BodyTooLargeError, LimitError
from engine.limits import Limits

_LEAST_LIMIT, _STEP = 2**16, 4
GZIP, ZIP = b"\x1f\x8b", b"PK"
_USUAL_RATIO = 16
_CHUNK_BYTES = 2**20
_JSON_START = re.compile(rb"[\s\x00\xef\xbb\xbf\xfe\xff]*+[\[{]")
# Bytes of memory, from the peaks of the worst shapes: one short column, or one short value in each row.
_PER_JSON_MARK = {ord(","): 50, ord("["): 100, ord("{"): 230}


class _Cost(NamedTuple):
    """Bytes of memory. The rates are named after the limit that they multiply."""

    objects: int  # those of parsed JSON, which live as long as the request
    max_body_bytes: int
    max_cells: int


class _MustWaitError(Exception):
    """Its arguments are the part of the claim that has to grow, and its size."""


class Reading:
    def __init__(self, settings: Settings, turns: Turns, claim: Claim) -> None:
        self._settings, self._turns, self._claim = settings, turns, claim
        self._costs: dict[str, _Cost] = {}
        self._lengths: dict[str, int] = {}
        self._limits = settings.model_copy()
        self._raise_limits(_LEAST_LIMIT, start=True)

    async def run[T, *Ts](self, work: Callable[[*Ts], T], *arguments: *Ts, is_brief: bool = False) -> T:
        """Call `work`, which may use the methods below, until it has had the memory to finish."""
        while True:
            try:
                if is_brief:
                    return work(*arguments)
                return await self._turns.run(self._claim, work, *arguments)
            except _MustWaitError as wait:
                part, size = wait.args
            except LimitError as error:
                if not self._widen(str(error)):
                    raise
                part, size = "table", self._table_bytes()
            is_brief = False
            await self._claim.hold(part, size)

    def admit(self, name: str, content: bytes) -> Limits:
        """Claim the memory for reading `content`, and return the limits to read it under."""
        if name not in self._costs:
            self._costs[name], self._lengths[name] = _cost_of(content), len(content)
            self._raise_limits(sum(self._lengths.values()))
        self.need("table", self._table_bytes())
        return self._limits

    def decompress(self, name: str, content: bytes, coding: str) -> bytes:
        """Gzip ends with its unpacked size. That, or else a guess, is tried before the limit itself."""
        limit = self._settings.max_body_bytes
        guess = (
            int.from_bytes(content[-4:], "little")
            if content.startswith(GZIP)
            else _USUAL_RATIO * len(content)
        )
        size = max(1, min(guess, limit))
        try:
            self.need(name, 2 * size)
            return engine.decompress(content, coding, Limits(max_body_bytes=size))
        except BodyTooLargeError:
            self.need(name, 2 * limit)
            return engine.decompress(content, coding, self._settings)

    def need(self, part: str, size: int) -> None:
        """A thread does not wait for memory, nor go on with large work in a turn for small."""
        claim = self._claim
        if size > claim.parts.get(part, 0):
            outgrows_turn = claim.is_small() and not claim.is_small(**{part: size})
            if outgrows_turn or not claim.try_hold(part, size):
                raise _MustWaitError(part, size)

    async def finish(self, matrix: np.ndarray) -> None:
        """Give back all but what the table has become."""
        await self._claim.hold("table", matrix.nbytes + sum(cost.objects for cost in self._costs.values()))

    def _raise_limits(self, size: int, *, start: bool = False) -> None:
        for name in _Cost._fields[1:]:
            wanted = size if start else max(size, getattr(self._limits, name))
            setattr(self._limits, name, min(wanted, getattr(self._settings, name)))

    def _widen(self, refusal: str) -> bool:
        """Raise the limit that `refusal` names, unless it is already the service's own."""
        for name in _Cost._fields[1:]:
            limit, most = getattr(self._limits, name), getattr(self._settings, name)
            if name in refusal and limit < most and self._costs:
                affordable = limit + (self._claim.most("table") - self._table_bytes()) // self._rate(name)
                # Once no more can be afforded, the claim is left to refuse the whole step.
                setattr(
                    self._limits, name, min(_STEP * limit, most, affordable if affordable > limit else most)
                )
                return True
        return False

    def _rate(self, name: str) -> int:
        return int(max(getattr(cost, name) for cost in self._costs.values()))

    def _table_bytes(self) -> int:
        objects = sum(cost.objects for cost in self._costs.values())
        return objects + sum(
            self._rate(name) * int(getattr(self._limits, name)) for name in _Cost._fields[1:]
        )


def _cost_of(content: bytes) -> _Cost:
    if content.startswith(ZIP):  # whose members are named at its end
        names = content[-4_096:].lower()
        return _Cost(0, 35 if re.search(rb"\.(nd)?json", names) else 10, 70)
    if not _JSON_START.match(content):
        return _Cost(0, 4, 70)
    codes = np.frombuffer(content, np.uint8)  # numpy counts without holding the GIL
    objects = sum(
        size * int(np.count_nonzero(codes[start : start + _CHUNK_BYTES] == mark))
        for start in range(0, len(codes), _CHUNK_BYTES)
        for mark, size in _PER_JSON_MARK.items()
    )
    return _Cost(objects, 4, 16)
