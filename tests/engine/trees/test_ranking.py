import numpy as np
import pytest

from engine.run import Run
from engine.trees.ranking import _rank_numbers, rank_table

RANDOM = np.random.default_rng(0)
SPREAD = RANDOM.normal(size=3_000)
COLUMNS = {
    "one cell": [1.5],
    "only blanks": [np.nan] * 3,
    "few values": RANDOM.choice([-2.0, -0.0, 0.0, 7.0, np.nan], 500),
    "distinct": SPREAD,
    "a power of two of rows": SPREAD[:2_048],
    "repeats and blanks": [*SPREAD, *SPREAD[:900], *[np.nan, -np.nan] * 50],
    "around zero": [*SPREAD, 0.0, -0.0, 0.0, 5e-324, -5e-324, 1.7e308, -1.7e308],
    "a few neighbouring floats": [*SPREAD, *np.nextafter(np.sort(SPREAD)[::50], -np.inf)],
    "only neighbouring floats": -1 + np.arange(3_000) * 2.0**-53,
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_rank_is_the_count_of_distinct_lower_numbers(name):
    cells = np.random.default_rng(1).permutation(COLUMNS[name])
    distinct, ranks = np.unique(cells[~np.isnan(cells)]), np.empty(len(cells), np.int32)

    assert _rank_numbers(cells.copy(), ranks) == len(distinct)
    assert ranks.tolist() == distinct.searchsorted(cells).tolist()


def test_earlier_ranks_are_kept_when_later_columns_need_a_wider_type():
    n_rows, n_values = 70_000, [3] * 16 + [1_000] * 16 + [70_000]
    matrix = np.arange(n_rows)[:, None] % np.array(n_values, float)

    table = rank_table(matrix, np.zeros(33, np.int32), np.zeros(n_rows), np.ones(n_rows), 0, Run())

    by_feature, by_row = table.cells[: 8 * matrix.size].view(np.uint32).reshape(2, -1)
    assert table.cell_size == 4
    assert (by_feature == matrix.T.ravel()).all()
    assert (by_row == matrix.ravel()).all()
