"""Fixtures for the service: in this process (`client`), or as a real one (`server`)."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.processes import weald


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("WEALD_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def make_client(tmp_path):
    """`make_client(**settings)`: one more worker on this test's data folder, with a client on loopback."""
    from starlette.testclient import TestClient

    from app.application import create_app
    from app.settings import Settings

    def make(address="127.0.0.1", **settings):
        app = create_app(Settings(**{"data_dir": tmp_path / "data", **settings}))
        client = stack.enter_context(TestClient(app, base_url="http://localhost", client=(address, 50_000)))
        _wait_until(lambda: client.app_state["service"].is_ready)
        return client

    with ExitStack() as stack:
        yield make


@pytest.fixture
def client(make_client):
    return make_client()


@pytest.fixture
def start_server(tmp_path):
    """`start_server(**settings)`: `weald serve` on this test's data folder, with `.url` and `.http`."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(weald(tmp_path, **settings))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A ready `weald serve` that the tests of one file share."""
    with weald(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def penguins_csv():
    return (Path(__file__).parent.parent / "examples" / "penguins.csv").read_bytes()


@pytest.fixture
def penguins(client, penguins_csv):
    """The name of a small forest in `client`'s registry."""
    reply = client.post("/train?name=penguins&target=species&n_trees=20", content=penguins_csv)
    assert reply.status_code == 201, reply.text
    return "penguins"


@pytest.fixture(scope="session")
def wait_until():
    """`wait_until(condition)` returns the condition's first true value."""
    return _wait_until


def _wait_until(condition):
    deadline = time.monotonic() + 180  # only so that a broken test ends
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)
    return value
