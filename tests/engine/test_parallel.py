import threading
import time

import pytest

from engine.parallel import map_in_order


def test_outcomes_come_in_order_from_threads_that_work_at_once():
    meeting = threading.Barrier(3, timeout=60)

    assert list(map_in_order(lambda item: (meeting.wait(), item)[1], range(9), 3)) == list(range(9))


def test_after_an_error_nothing_more_is_started_or_still_running():
    started, finished = [], []

    def work(item):
        if item == 2:
            raise ValueError(item)
        started.append(item)
        time.sleep(0.002)
        finished.append(item)

    with pytest.raises(ValueError, match="2"):
        list(map_in_order(work, range(10_000), 3))

    assert sorted(started) == sorted(finished)
    assert len(started) < 5_000
