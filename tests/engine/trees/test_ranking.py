import numpy as np
import pytest

from engine.trees.ranking import _rank_numbers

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
