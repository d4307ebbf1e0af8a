"""A short run of the trial in `benchmarks.serving.replicas`, whose steps assert what must hold."""

from contextlib import ExitStack

import pytest

from benchmarks.serving.replicas import Replicas, restart_in_turn, survive_kills
from tests.processes import NGINX


@pytest.fixture
def replicas(shared, tmp_path):
    with ExitStack() as stack:
        yield Replicas(stack, tmp_path, shared, count=2)


def test_killing_a_replica_and_the_database_loses_nothing(replicas, postgres):
    survive_kills(replicas, postgres, n_kills=2)


@pytest.mark.skipif(NGINX is None, reason="The test of a rolling restart needs nginx.")
def test_a_rolling_restart_fails_no_prediction(replicas):
    restart_in_turn(replicas, n_clients=2)
