"""Training in this process, with a progress bar, that stops on Ctrl-C."""

import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from pathlib import Path
from typing import Any

import engine
from engine.errors import OptionError
from engine.results import TrainingData
from weald.frames import as_labels
from weald.inputs import LIMITS, TrainFields, as_table, is_path
from weald.model import Model
from weald.progress import progress_bar

_POLL_SECONDS, _STOP_SECONDS = 0.1, 3


def train(
    table: Any,
    labels: Any = None,
    *,
    target: str | None = None,
    validation_rows: Any = None,
    validation_labels: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
    **fields: Any,
) -> Model:
    """Learn to predict the column `target`, or else `labels`, from a table.

    `table` is a pandas, polars or Arrow table, a 2-D array, a list of rows, or a file's path.
    `fields` are those of POST /train, such as `n_trees=300`. `validation_rows` are a pruning set.
    """
    if isinstance(labels, str):
        raise OptionError(
            f"The second argument is the labels themselves. For a column, write target={labels!r:.80}."
        )
    target = None if target is None else str(target)  # pandas may name a column by a number
    options, wanted = TrainFields.checked(fields), [] if target is None else [target]

    def learn(run: engine.Run) -> engine.Model:
        return engine.train(
            as_table(table, options, wanted),
            as_labels(labels),
            target=target,
            validation_rows=None if validation_rows is None else as_table(validation_rows, options, wanted),
            validation_labels=as_labels(validation_labels),
            run=run,
            **fields,
        )

    core = _watch(learn, threads, progress)
    core.summary.data, core.summary.weald_version = _fingerprint(table), engine.__version__
    return Model(core)


def _fingerprint(table: Any) -> TrainingData | None:
    """Only a file has bytes that its owner can check again. A pipe cannot be read twice."""
    if not is_path(table) or not (path := Path(table).expanduser()).is_file():
        return None
    with path.open("rb") as file:
        return TrainingData(sha256=hashlib.file_digest(file, "sha256").hexdigest())


def _watch(
    learn: Callable[[engine.Run], engine.Model], threads: int | None, progress: bool | None
) -> engine.Model:
    """Python hears of Ctrl-C only between kernels, so the work goes to a thread and this one waits."""
    shares, outcome = [0.0], Future[engine.Model]()
    run = engine.Run(threads, LIMITS, shares.append, engine.Cancellation())

    def work() -> None:
        try:
            with engine.cancellable(run.cancel), engine.limit_threads(threads):
                outcome.set_result(learn(run))
        except BaseException as error:  # a panic in polars is no Exception
            outcome.set_exception(error)

    title = "Training" if engine.is_compiled() else "Compiling once, then training"
    # A daemon, since the compiler cannot be stopped and must not keep the process alive.
    worker = threading.Thread(target=copy_context().run, args=[work], name="weald-train", daemon=True)
    worker.start()
    try:
        with progress_bar(title, progress) as show:
            while not wait([outcome], _POLL_SECONDS).done:
                show(shares[-1])
    finally:
        run.cancel.set()
        worker.join(_STOP_SECONDS)
    return outcome.result()
