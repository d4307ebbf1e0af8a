"""The mode that checks bounds must catch each kind of raw access."""

import numba
import numpy as np
import pytest

from engine.kernels import simd
from engine.kernels.jit import CHECKS_BOUNDS

ACCESSES = {
    "peek": (lambda cells, at: simd.peek(cells, at), 1),
    "poke": (lambda cells, at: simd.poke(cells, at, 1.0), 1),
    "load": (lambda cells, at: simd.total(simd.load(cells, at)), 16),
    "load_where": (lambda cells, at: simd.total(simd.load_where(cells, at, simd.inside(0, 3))), 3),
    "store": (lambda cells, at: simd.store(cells, at, simd.repeat(1.0)), 16),
    "store_chosen": (lambda cells, at: simd.store_chosen(cells, at, simd.repeat(1.0), simd.inside(0, 3)), 16),
    "gather": (lambda cells, at: simd.total(simd.gather(cells, at, simd.positions(), 16, 0.0)), 31),
    "scatter": (lambda cells, at: simd.scatter(cells, at, simd.positions(), 1.0), 16),
    "add_at": (lambda cells, at: simd.add_at(cells, at, simd.positions(), 1.0), 16),
}


@pytest.mark.skipif(not CHECKS_BOUNDS, reason="runs in the second pass, with NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("name", ACCESSES)
def test_an_access_one_past_either_end_raises(name):
    function, reach = ACCESSES[name]
    access, cells = numba.njit(function), np.zeros(100)[30:70]

    access(cells, 0)
    access(cells, len(cells) - reach)
    for at in -1, len(cells) - reach + 1:
        with pytest.raises(IndexError):
            access(cells, at)
