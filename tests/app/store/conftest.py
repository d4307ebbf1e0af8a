"""Runs the store's tests on a data folder, and again on PostgreSQL with an S3 server."""

import os
from contextlib import ExitStack, closing
from functools import partial

import obstore.store
import pytest

from app.settings import Settings
from app.store.location import Location
from app.store.store import Store
from tests import backends


@pytest.fixture(scope="session")
def postgres():
    if backends.POSTGRES is None:
        pytest.skip("The tests of a shared catalogue need PostgreSQL's server.")
    with backends.running(backends.Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def _s3_server():
    if backends.SEAWEEDFS is None:
        pytest.skip("The tests of an S3 store need SeaweedFS.")
    with backends.running(backends.S3) as server:
        yield server


@pytest.fixture
def s3(_s3_server, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in _s3_server.variables.items():
        monkeypatch.setenv(name, value)
    return _s3_server


@pytest.fixture
def shared(postgres, s3):
    """The settings of replicas."""
    return {"database_url": postgres.new_database(), "storage_url": s3.new_prefix()}


@pytest.fixture(params=["SQLite and a folder", "PostgreSQL and S3"])
def place(request):
    return request.getfixturevalue("shared") if "S3" in request.param else {}


@pytest.fixture
def make_client(make_client, place):
    return partial(make_client, **place)


class Files:
    """The model files, seen from outside the service."""

    def __init__(self, url):
        options = {"client_options": {"allow_http": True}} if url.startswith("s3:") else {}
        self._store = obstore.store.from_url(url, **options)

    def names(self):
        return [found["path"] for found in self._store.list().collect()]

    def damage(self, name, how):
        if how == "missing":
            self._store.delete(name)
        else:
            self._store.put(name, bytes(self._store.get(name).bytes())[:-1] + b"?")


@pytest.fixture
def files(place, tmp_path):
    (tmp_path / "data" / "models").mkdir(parents=True, exist_ok=True)
    return Files(place.get("storage_url") or (tmp_path / "data" / "models").as_uri())


@pytest.fixture
def open_store(place, tmp_path):
    """`open_store()`: one more worker's store, without a service around it."""
    location = Location.of_settings(Settings(data_dir=tmp_path / "data", **place))
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Store(location)))


def pytest_collection_modifyitems(items):
    """A test with the mark `local` is about the data folder itself."""
    items[:] = [item for item in items if not (item.get_closest_marker("local") and "and S3" in item.name)]
