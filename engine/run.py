"""Where and how a training run happens. None of it changes the model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from engine.errors import CancelledError
from engine.limits import Limits
from engine.parallel import all_cores


class Cancellation:
    """A flag that the grower looks at before every node."""

    def __init__(self) -> None:
        self.flag = np.zeros(1, np.uint8)

    def set(self) -> None:
        self.flag[0] = 1

    def check(self) -> None:
        if self.flag[0]:
            raise CancelledError("Training was cancelled.")


@dataclass(frozen=True)
class Run:
    threads: int | None = None  # by default, all cores
    limits: Limits = field(default_factory=Limits)
    progress: Callable[[float], None] = field(default=lambda _share: None)  # hears of shares from 0 to 1
    cancel: Cancellation = field(default_factory=Cancellation)
    scheduler: str | None = None  # the address of a Dask scheduler, to grow a forest's trees on

    @property
    def n_threads(self) -> int:
        return self.threads or all_cores()

    def report(self, share: float) -> None:
        self.cancel.check()
        self.progress(share)

    def stage(self, start: float, stop: float) -> "Run":
        """The run of a part of the job, whose own progress fills this stretch of the whole."""
        return replace(self, progress=lambda share: self.progress(start + share * (stop - start)))
