import os
import signal
import time

import pytest
from distributed import LocalCluster

import engine
from engine.data import Table, prepare
from engine.errors import CancelledError
from engine.options import TrainOptions
from tests.engine import naive


@pytest.fixture(scope="module")
def cluster():
    engine.warm_up()  # so that the workers find the kernels on disk
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running


def fit(n_trees=60, algorithm="random_forest", **run):
    frame, labels, given = naive.random_table(0, 20_000, 3, n_levels=300)
    options = TrainOptions(algorithm=algorithm, **given | ({"n_trees": n_trees} if n_trees else {}))
    return engine.dump_model(
        engine.fit(prepare(Table.of(frame), options, labels=labels), options, run=engine.Run(**run))
    )


def n_computed(cluster):
    return sum(
        prefix.state_counts["memory"]
        for name, prefix in cluster.scheduler.task_prefixes.items()
        if "grow" in name
    )


def test_a_cluster_grows_the_local_forest_bit_for_bit(cluster):
    heard = []

    assert fit(scheduler=cluster.scheduler_address, progress=heard.append) == fit()
    assert n_computed(cluster) >= 60
    assert len(heard) > 60


def test_a_cluster_boosts_the_local_model_bit_for_bit(cluster):
    before = n_computed(cluster)

    assert fit(None, "boosted_forest", scheduler=cluster.scheduler_address) == fit(None, "boosted_forest")
    assert n_computed(cluster) > before + 20


def test_cancelling_takes_the_work_off_the_cluster(cluster):
    cancel, before = engine.Cancellation(), n_computed(cluster)
    with pytest.raises(CancelledError):
        fit(1000, scheduler=cluster.scheduler_address, cancel=cancel, progress=lambda _: cancel.set())

    deadline = time.monotonic() + 60
    while cluster.scheduler.tasks and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not cluster.scheduler.tasks
    assert n_computed(cluster) - before < 500


def test_losing_a_worker_midway_changes_nothing(cluster):
    victims = [cluster.workers[0].pid]

    def kill_one(share):
        if share > 0.1 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    assert fit(scheduler=cluster.scheduler_address, progress=kill_one) == fit()
    assert not victims
