import pytest

from engine.data import Encoder, ReadOptions, prepare
from engine.limits import Limits
from engine.options import ColumnOptions
from engine.readers import read_body


def upload(body, limits=None):
    """As plain curl sends it."""
    body = body.encode() if isinstance(body, str) else body
    form = "application/x-www-form-urlencoded"
    return read_body(body, content_type=form, filename=None, limits=limits or Limits())


@pytest.fixture(scope="session")
def read():
    return lambda body, wanted=(), limits=None, **told: upload(body, limits).table(
        ReadOptions(**told), wanted
    )


@pytest.fixture(scope="session")
def learn(read):
    return lambda body, **told: prepare(read(body, ["y"], **told), ColumnOptions(), target="y")


@pytest.fixture(scope="session")
def encode():
    return lambda schema, body, **told: upload(body).encode(Encoder(schema), ReadOptions(**told))
