import numpy as np
import pytest

from app.store.catalogue import Saved
from app.store.folder import DataFolder
from app.store.traffic import DAY, HOUR

START = 20_000 * DAY
ONE = np.array([1.0, 0.5])


@pytest.fixture
def folder(tmp_path):
    opened = DataFolder(tmp_path)
    yield opened
    opened.close()


@pytest.fixture
def version(folder):
    return folder.catalogue.add("m", Saved("file", 1, False), "{}", [])


def n_periods(folder):
    with folder._database.read() as db:
        return db.execute("SELECT count(*) FROM traffic").fetchone()[0]


def test_since_goes_back_to_the_start_of_its_hour_or_later_of_its_day(folder, version):
    for hour in range(5 * 24):
        folder.traffic.add([(version, ONE)], now := START + hour * HOUR + 60)

    def total(since):
        counts, start = folder.traffic.total(version, since, now)
        return counts.tolist(), start

    assert total(None) == ([120, 60], 0)
    assert total(now - HOUR + 600) == ([2, 1], START + 118 * HOUR)
    assert total(START + DAY + 5 * HOUR) == ([96, 48], START + DAY)
    assert folder.traffic.total(version, now + HOUR, now).counts is None


def test_old_periods_are_dropped_and_stay_in_the_total(folder, version):
    sizes = []
    for day in range(120):
        folder.traffic.add([(version, ONE)], now := START + day * DAY)
        sizes.append(n_periods(folder))

    assert sizes[95] == sizes[-1]
    assert folder.traffic.total(version, START, now).counts[0] == 120


def test_a_deleted_version_leaves_no_counts_and_takes_no_more(folder, version):
    for _ in range(2):
        folder.traffic.add([(version, ONE)], START)
        folder.traffic.publish([(version, "{}")], START)
        if folder.catalogue.file_sizes():
            assert folder.traffic.statuses(10) == [("m", 1, START, "{}")]
            folder.catalogue.remove("m", every_version=True)

    assert (n_periods(folder), folder.traffic.statuses(10)) == (0, [])
