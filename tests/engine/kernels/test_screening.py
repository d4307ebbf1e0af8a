"""A large node tries its columns on a sample. These tables are the ones in which a sample misleads."""

import numpy as np
import polars as pl
import pytest

import engine

N_ROWS = 40_000


def root_columns(frame, labels, **options):
    model = engine.train(frame, labels, n_trees=20, max_depth=1, max_features="all", **options)
    return {engine.view_tree(model, index).nodes[0].column for index in range(20)}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def noise(random):
    return pl.DataFrame(random.normal(size=(N_ROWS, 8)), schema=[f"noise{at}" for at in range(8)])


def test_a_signal_too_weak_for_the_sample_is_found(random, noise):
    weak = random.normal(size=N_ROWS)

    assert root_columns(noise.with_columns(weak=weak), 0.06 * weak + random.normal(size=N_ROWS) > 0) == {
        "weak"
    }


def test_many_categories_do_not_win_by_fitting_the_sample(random, noise):
    signal, shop = random.normal(size=N_ROWS), random.integers(500, size=N_ROWS)
    frame = noise.with_columns(signal=signal, shop=shop)

    assert root_columns(frame, 0.4 * signal + random.normal(size=N_ROWS), categorical=["shop"]) == {"signal"}


def test_a_rare_flag_that_explains_the_outliers_is_found(noise):
    flag = np.arange(N_ROWS) % 4000 == 0

    assert root_columns(noise.with_columns(flag=flag), noise["noise0"].to_numpy() + 500 * flag) == {"flag"}


def test_a_rare_flag_that_explains_half_of_a_rare_class_is_found(noise):
    rare, flag = np.arange(N_ROWS) % 1000 == 0, np.arange(N_ROWS) % 2000 == 0

    assert root_columns(noise.with_columns(flag=flag), rare) == {"flag"}


@pytest.mark.parametrize("missing_side", [False, True])
def test_blanks_count_on_either_side(random, noise, missing_side):
    cells, blank = random.normal(size=N_ROWS), random.random(N_ROWS) < 0.4
    labels = np.where(blank, missing_side, cells > 0)
    frame = noise.with_columns(
        gappy=np.where(blank, np.nan, cells), rival=labels ^ (random.random(N_ROWS) < 0.05)
    )

    assert root_columns(frame, labels) == {"gappy"}


def test_a_favourite_that_leaves_too_few_rows_gives_way(random, noise):
    flag = random.random(N_ROWS) < 0.05
    targets = noise["noise3"].to_numpy() + 50 * flag

    assert root_columns(noise.with_columns(flag=flag), targets) == {"flag"}
    assert root_columns(noise.with_columns(flag=flag), targets, min_samples_leaf=3000) == {"noise3"}
