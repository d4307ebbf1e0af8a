import os
import signal
import sys
import time

import pytest
from distributed import Client, LocalCluster

import engine
from engine.data import Table, prepare
from engine.errors import CancelledError, ClusterError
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


def test_losing_every_worker_and_so_the_table_changes_nothing(cluster):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        victims = list(client.run(os.getpid).values())

    def kill_all(share):
        while share > 0.1 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    assert fit(200, scheduler=cluster.scheduler_address, progress=kill_all) == fit(200)
    assert not victims


@pytest.mark.parametrize("has_weald", [True, False], ids=["another release", "no Weald"])
def test_a_worker_without_this_release_is_named(cluster, has_weald):
    def replace_weald():
        module = type(sys)("other") if has_weald else None
        if module:
            module.release = lambda: "other"
        sys.modules["engine.trees.cluster"] = module

    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        odd = min(client.nthreads())
        client.run(replace_weald, workers=[odd])
        with pytest.raises(ClusterError, match=f"worker {odd} does not run this release"):
            fit(scheduler=cluster.scheduler_address)
        client.run(lambda: sys.modules.pop("engine.trees.cluster") and None, workers=[odd])
