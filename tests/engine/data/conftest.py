import pytest

from engine.data import ReadOptions, Table, prepare
from engine.options import ColumnOptions


@pytest.fixture(scope="session")
def learn():
    """Prepare JSON rows made of the given columns. The target `y` alternates unless it is given."""

    def learn(options=None, read=None, **columns):
        n_rows = len(next(iter(columns.values())))
        columns.setdefault("y", ["ab"[row % 2] for row in range(n_rows)])
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        table = Table.from_rows(rows, options=ReadOptions(**read or {}))
        return prepare(table, ColumnOptions(**options or {}), target="y")

    return learn
