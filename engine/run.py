"""Where and how a training run happens. None of it changes the model."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from engine.cancellation import Cancellation, current_cancellation
from engine.limits import Limits
from engine.parallel import all_cores


@dataclass(frozen=True)
class Run:
    threads: int | None = None  # by default, all cores
    limits: Limits = field(default_factory=Limits)
    progress: Callable[[float], None] = field(default=lambda _share: None)  # hears of shares from 0 to 1
    cancel: Cancellation = field(default_factory=current_cancellation)
    scheduler: str | None = None  # the address of a Dask scheduler, to grow a forest's trees on

    @property
    def n_threads(self) -> int:
        return self.threads or all_cores()

    def report(self, share: float) -> None:
        self.cancel.check()
        self.progress(share)

    def stage(self, start: float, stop: float) -> Run:
        """The run of a part of the job, whose own progress fills this stretch of the whole."""
        return replace(self, progress=lambda share: self.progress(start + share * (stop - start)))
