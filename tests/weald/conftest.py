import polars as pl
import pytest

import weald
from tests.processes import ROOT


@pytest.fixture(scope="session")
def path():
    return ROOT / "examples" / "penguins.csv"


@pytest.fixture(scope="session")
def frame(path):
    return pl.read_csv(path, null_values="NA")


@pytest.fixture(scope="session")
def model(path):
    return weald.train(path, target="species", n_trees=20)
