import threading

import numpy as np
import pytest

import engine
from engine.errors import CancelledError
from engine.parallel import map_in_order


@pytest.mark.parametrize("threads", [1, 3])
def test_no_item_starts_after_a_cancellation(threads):
    cancellation, started = engine.Cancellation(), []

    def work(item):
        cancellation.set()
        started.append(item)

    with engine.cancellable(cancellation), pytest.raises(CancelledError):
        list(map_in_order(work, range(100), threads))
    assert len(started) <= threads


def test_every_thread_sees_the_callers_cancellation():
    cancellation, together = engine.Cancellation(), threading.Barrier(3)

    def work(_):
        together.wait()
        cancellation.set()
        with pytest.raises(CancelledError):
            engine.check_cancelled()
        return threading.get_ident()

    with engine.cancellable(cancellation):
        assert len(set(map_in_order(work, range(3), 3))) == 3


def test_a_cancellation_stops_a_training_within_its_block_only():
    cancellation, rows = engine.Cancellation(), np.eye(4)
    cancellation.set()

    with engine.cancellable(cancellation), pytest.raises(CancelledError):
        engine.train(rows, [0, 1, 0, 1], n_trees=2)
    assert engine.train(rows, [0, 1, 0, 1], n_trees=2).summary.n_rows == 4
