"""A worker's one budget of memory, which every request, job and loaded model draws on."""

import asyncio
import itertools
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import engine
from app.errors import UnavailableError
from app.settings import Settings
from app.store.cache import ModelCache
from engine.errors import LimitError

_SMALL_BYTES, _SMALL_BODY_BYTES = 24 * 2**20, 2**18
_SHARE_KEPT_FOR_SMALL = 1 / 16
# Waiters look again rather than being woken, since they may be threads and a model is freed unannounced.
_POLL_SECONDS = 0.01


class Claim:
    """The memory that one request or job holds, by purpose. It is claimed before it is allocated."""

    def __init__(self, budget: Budget, *, is_patient: bool = False) -> None:
        self.is_patient = is_patient  # a job waits for as long as it takes
        self.number = next(budget.numbers)
        self.parts: dict[str, int] = {}
        self.size = 0
        self.model_bytes = 0  # of the model that it uses, which therefore cannot make room for it
        self._budget = budget

    def is_small(self, **changes: int) -> bool:
        parts = self.parts | changes
        return sum(parts.values()) <= _SMALL_BYTES and parts.get("body", 0) <= _SMALL_BODY_BYTES

    def most(self, part: str) -> int:
        """What `part` could be given with nothing else going on."""
        return self._budget.room - self.model_bytes - self.size + self.parts.get(part, 0)

    def try_hold(self, part: str, size: int) -> bool:
        """Set `part` to `size` bytes, if that needs no waiting. Lowering it never does."""
        if size > self.most(part):
            raise LimitError(
                f"This needs about {size:,} bytes of memory for its {part}, "
                f"but the limit max_memory_bytes leaves it at most {max(0, self.most(part)):,}."
            )
        return self._budget.grant(self, part, size)

    async def hold(self, part: str, size: int) -> None:
        with closing(self._budget.attempts(self, part, size)) as attempts:
            for _ in attempts:
                await asyncio.sleep(_POLL_SECONDS)

    def hold_in_thread(self, part: str, size: int) -> None:
        with closing(self._budget.attempts(self, part, size)) as attempts:
            for _ in attempts:
                engine.check_cancelled()
                time.sleep(_POLL_SECONDS)

    def release(self) -> None:
        self._budget.release(self)


class _Wait(NamedTuple):
    extra: int
    until: float
    is_small: bool


class Budget:
    """Large claims are served oldest first. Small ones pass them, and have a share to themselves."""

    def __init__(self, settings: Settings, models: ModelCache) -> None:
        self._total, self._patience = settings.max_memory_bytes, settings.max_wait_seconds
        self.room = int(self._total * (1 - _SHARE_KEPT_FOR_SMALL))
        self.claimed = 0
        self.numbers = itertools.count()
        self._models = models
        self._waiting: dict[Claim, _Wait] = {}
        self._holders: set[Claim] = set()
        self._parked: set[Claim] = set()
        self._lock = threading.RLock()

    def grant(self, claim: Claim, part: str, size: int) -> bool:
        with self._lock:
            extra = size - claim.parts.get(part, 0)
            if extra > 0 and not self._may_grow(claim, extra, claim.is_small(**{part: size})):
                return False
            self._set(claim, part, size)
            return True

    def hand_over(self, claim: Claim, part: str, size: int) -> Claim:
        """A job's claim for what it keeps of a request. The request's own claim is released."""
        with self._lock:
            job = Claim(self, is_patient=True)
            self._set(job, part, size)
            self.release(claim)
            return job

    def release(self, claim: Claim) -> None:
        with self._lock:
            self.claimed -= claim.size
            claim.parts, claim.size = {}, 0
            self._holders.discard(claim)

    def attempts(self, claim: Claim, part: str, size: int) -> Generator[None]:
        """Yields each time that the caller must pause, and ends once the memory is held."""
        if claim.try_hold(part, size):
            return
        until = time.monotonic() + self._patience
        with self._lock:
            self._waiting[claim] = _Wait(
                size - claim.parts.get(part, 0), until, claim.is_small(**{part: size})
            )
        try:
            while not claim.try_hold(part, size):
                if self._must_give_way(claim) or (time.monotonic() >= until and not claim.is_patient):
                    raise UnavailableError("Other requests are using the memory. Try again shortly.")
                yield
        finally:
            with self._lock:
                del self._waiting[claim]

    @contextmanager
    def parked(self, claim: Claim) -> Iterator[None]:
        """For a job in the queue, which frees nothing until the jobs before it have had their memory."""
        with self._lock:
            self._parked.add(claim)
        try:
            yield
        finally:
            with self._lock:
                self._parked.remove(claim)

    def parked_bytes(self) -> int:
        with self._lock:
            return sum(claim.size for claim in self._parked)

    def _set(self, claim: Claim, part: str, size: int) -> None:
        extra, claim.parts[part] = size - claim.parts.get(part, 0), size
        claim.size += extra
        self.claimed += extra
        self._holders.add(claim)

    def _small_bytes(self) -> int:
        return sum(claim.size for claim in self._holders if claim.is_small())

    def _may_grow(self, claim: Claim, extra: int, is_small: bool) -> bool:
        used = self.claimed + self._models.nbytes
        if is_small:
            # Their share is theirs even while a new model counts twice: in its maker's claim, and as a model.
            return used + extra <= self._total or self._small_bytes() + extra <= self._total - self.room
        first = self._first_in_line()
        return used + extra <= self.room and (first is None or first.number >= claim.number)

    def _first_in_line(self) -> Claim | None:
        """A job that has waited for long lets others pass, since it may be waiting for a whole training."""
        now = time.monotonic()
        line = [claim for claim, wait in self._waiting.items() if wait.until > now and not wait.is_small]
        return min(line, key=lambda claim: claim.number, default=None)

    def _must_give_way(self, claim: Claim) -> bool:
        """When the waiters themselves hold what the first needs, models go, and then the youngest waiter."""
        with self._lock:
            first = self._first_in_line() or claim
            stuck = self.parked_bytes() + sum(waiter.size for waiter in self._waiting)
            spare = self.room - stuck - self._waiting[first].extra
            if spare >= first.model_bytes:
                self._models.shrink(spare)
                return False
            holders = [
                waiter for waiter in self._waiting if waiter.size and not self._waiting[waiter].is_small
            ]
            return claim is max(holders, key=lambda held: (not held.is_patient, held.number), default=first)
