import numpy as np
import pytest

import engine
from engine.errors import DataError
from tests.engine import naive


def wave(n_rows, seed=0):
    random = np.random.default_rng(seed)
    xs = random.uniform(0, 6, n_rows)
    return xs, np.sin(xs) + random.normal(0, 0.3, n_rows)


def loess(xs, ys, **options):
    return engine.train(np.array(xs, float)[:, None], ys, algorithm="bagged_loess", **options)


def at(*points):
    return np.array(points, float)[:, None]


@pytest.mark.parametrize("degree", [0, 1, 2])
@pytest.mark.parametrize("span", [0.2, 0.75, 1])
@pytest.mark.parametrize("decimals", [1, 9])
def test_one_curve_is_the_weighted_least_squares_fit(degree, span, decimals):
    xs, ys = wave(111)
    xs = xs.round(decimals)
    points = np.linspace(xs.min(), xs.max(), 17)
    model = loess(xs, ys, bootstrap=False, span=span, degree=degree)

    assert model.predict(at(*points)) == pytest.approx([naive.loess(xs, ys, x, span, degree) for x in points])


@pytest.mark.parametrize("n_rows", [400, 20_000])
def test_the_out_of_bag_error_is_the_noise_and_quantiles_are_the_curves_spread(n_rows):
    model = loess(*wave(n_rows), span=0.3, n_curves=30)
    answer = naive.ask(model, at(1, 4), quantiles=[0, 0.05, 0.95, 1])

    assert model.summary.oob.rmse == pytest.approx(0.3, abs=0.03)
    assert answer.predictions == pytest.approx(np.sin([1, 4]), abs=0.12)
    assert (np.diff(answer.quantiles) > 0).all()
    assert (answer.quantiles[:, 1] < answer.predictions).all()
    assert (answer.quantiles[:, 2] > answer.predictions).all()
    assert model.predict(at(4))[0] == answer.predictions[1]


def test_points_outside_the_data_are_clamped_with_a_warning():
    xs, ys = wave(100)
    answer = naive.ask(loess(xs, ys), at(xs.max(), 1e9, np.nan))

    assert answer.predictions[0] == answer.predictions[1]
    assert answer.predictions[2] == pytest.approx(ys.mean(), abs=0.03)
    assert ["clamped" in answer.warnings[0], "missing" in answer.warnings[1]] == [True, True]


@pytest.mark.parametrize("span", [0.01, 0.5, 1])
def test_repeated_x_values_give_their_means(span):
    model = loess([1] * 10 + [2] * 10, [0.0, 2.0] * 5 + [4.0, 6.0] * 5, span=span, bootstrap=False)

    assert model.predict(at(1, 1.5, 2)) == pytest.approx([1, 3, 5])
    assert loess([3] * 6, [1.0, 2.0] * 3, span=span).predict(at(3)) == pytest.approx([1.5], abs=0.1)


def test_more_than_one_column_is_refused():
    with pytest.raises(DataError, match="ignore"):
        engine.train(np.eye(5), np.arange(5.0), algorithm="bagged_loess")
