from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.store.traffic import DAY, HOUR
from app.store.versions import Saved

START = 20_000 * DAY
ONE = np.array([1.0, 0.5])


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def version(store):
    store.catalogue.note_loose("file")
    return store.catalogue.add("m", Saved("file", 1, False), "{}", [])


def n_periods(store):
    with store._database.read() as db:
        return db.exec_driver_sql("SELECT count(*) FROM traffic").scalar()


def test_since_goes_back_to_the_start_of_its_hour_or_later_of_its_day(store, version):
    for hour in range(5 * 24):
        store.traffic.add([(version, ONE)], now := START + hour * HOUR + 60)

    def total(since):
        counts, start = store.traffic.total(version, since, now)
        return counts.tolist(), start

    assert total(None) == ([120, 60], 0)
    assert total(now - HOUR + 600) == ([2, 1], START + 118 * HOUR)
    assert total(START + DAY + 5 * HOUR) == ([96, 48], START + DAY)
    assert store.traffic.total(version, now + HOUR, now).counts is None


def test_old_periods_are_dropped_and_stay_in_the_total(store, version):
    sizes = []
    for day in range(120):
        store.traffic.add([(version, ONE)], now := START + day * DAY)
        sizes.append(n_periods(store))

    assert sizes[95] == sizes[-1]
    assert store.traffic.total(version, START, now).counts[0] == 120


def test_a_deleted_version_leaves_no_counts_and_takes_no_more(store, version):
    for _ in range(2):
        store.traffic.add([(version, ONE)], START)
        store.traffic.publish([(version, "{}")], START)
        if store.catalogue.file_sizes():
            assert store.traffic.statuses(10) == [("m", 1, START, "{}")]
            store.catalogue.remove("m", every_version=True)

    assert (n_periods(store), store.traffic.statuses(10)) == (0, [])


def test_no_count_is_lost_when_workers_add_at_once(open_store, store, version):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda each: each.traffic.add([(version, ONE)], START), [store, open_store()] * 15))

    assert store.traffic.total(version, None, START).counts[0] == 30
