"""Tables that mislead a plain forest: noisy codes, rare events, order in time, groups, and sheer length."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.datasets import make_friedman1

import engine
from benchmarks.accuracy.tables import read
from benchmarks.datasets import to_polars
from benchmarks.measuring import figure, in_new_process, markdown, peak_bytes
from engine.options import PredictOptions

_SEEDS = range(3)


def _evaluate(model: engine.Model, rows: pl.DataFrame) -> Any:
    return model.evaluate(model.encoder.encode_labelled(engine.Table.of(rows)))


def _split(frame: pl.DataFrame, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Three quarters to learn from, and the rest."""
    shuffled, n_known = frame.sample(fraction=1, shuffle=True, seed=seed), len(frame) * 3 // 4
    return shuffled[:n_known], shuffled[n_known:]


def noise(options: dict[str, Any]) -> str:
    def trial(frame: pl.DataFrame, target: str, n_levels: int, seed: int) -> list[float]:
        random = np.random.default_rng(seed)
        if n_levels:
            codes = [f"n{code}" for code in random.integers(n_levels, size=len(frame))]
            frame = frame.with_columns(codes=pl.Series(codes), numbers=random.normal(size=len(frame)))
        known, new = _split(frame, seed)
        model = engine.train(known, target=target, seed=seed, **options)
        metrics, shares = _evaluate(model, new), model.summary.importance
        return [metrics.auc or metrics.r2, shares.get("codes", 0), shares.get("numbers", 0)]

    rows = []
    for name, target in ("modeldata/credit_data", "Status"), ("wooldridge/gpa2", "colgpa"):
        frame = to_polars(read(name))
        for n_levels in 0, 200, 1_000:
            means = np.mean([trial(frame, target, n_levels, seed) for seed in _SEEDS], axis=0)
            rows.append([name, n_levels or "no noise", *(f"{mean:.3f}" for mean in means)])
    return markdown(["Table", "Noise levels", "AUC or R²", "Their importance", "That of noisy numbers"], rows)


def rare_events(options: dict[str, Any]) -> str:
    rows = []
    for name, target in ("ISLR/Default", "default"), ("ISLR/Caravan", "Purchase"):
        known, new = _split(to_polars(read(name)))
        model, balanced = (
            engine.train(known, target=target, class_weight=weight, **options)
            for weight in (None, "balanced")
        )
        metrics, share = _evaluate(model, new), (known[target] == "Yes").mean()
        is_positive = (new[target] == "Yes").to_numpy()
        constant = -np.log(np.where(is_positive, share, 1 - share)).mean()
        n_zeros = np.count_nonzero(model.predict_proba(new)[is_positive, 1] == 0)
        recalls = (found.per_class[1].recall for found in (metrics, _evaluate(balanced, new)))
        rows.append([name, *(f"{value:.3f}" for value in (metrics.log_loss, constant, *recalls)), n_zeros])
    return markdown(
        ["Table", "Log loss", "A constant's", "Recall", "With `balanced`", "Positive rows given 0"], rows
    )


def order_in_time(options: dict[str, Any]) -> str:
    rows = []
    cases = [
        ("modeldata/hotel_rates", "avg_price_per_room", "arrival_date"),
        ("modeldata/Chicago", "ridership", "date"),
    ]
    for name, target, time in cases:
        frame = to_polars(read(name)).sort(time)
        is_new = frame[time] >= ("2011-01-01" if time == "date" else frame[time][len(frame) * 4 // 5])
        model, new = engine.train(frame.filter(~is_new), target=target, **options), frame.filter(is_new)
        low, high = model.answer(
            model.encoder.matrix_of(new), PredictOptions(quantiles=[0.05, 0.95])
        ).quantiles.T
        errors = (found.rmse for found in (model.summary.oob, model.summary.forward, _evaluate(model, new)))
        covered = ((low <= new[target].to_numpy()) & (new[target].to_numpy() <= high)).mean()
        rows.append([name, *map(figure, errors), f"{covered:.1%}"])
    return markdown(["Table", "RMSE in `oob`", "In `forward`", "On later rows", "90% intervals cover"], rows)


def groups(options: dict[str, Any]) -> str:
    frame = to_polars(read("survival/pbcseq"))

    def trial(fold: int, group: str | None) -> list[float]:
        is_new = frame["id"] % 4 == fold
        model = engine.train(frame.filter(~is_new), target="status", group=group, **options)
        return [model.summary.oob.accuracy, _evaluate(model, frame.filter(is_new)).accuracy]

    means = {group: np.mean([trial(fold, group) for fold in range(4)], axis=0) for group in (None, "id")}
    rows = [
        [f"`{group}`" if group else "none", *(f"{mean:.3f}" for mean in found)]
        for group, found in means.items()
    ]
    return markdown(["`group` on survival/pbcseq", "Accuracy on the card", "On other patients"], rows)


def _long_regression(n_rows: int, n_columns: int, options: dict[str, Any]) -> list[object]:
    engine.warm_up()
    features, targets = make_friedman1(n_rows + 20_000, noise=1, random_state=0)
    known, new = np.ascontiguousarray(features[:n_rows, :n_columns]), features[n_rows:, :n_columns]
    peak, model = peak_bytes(partial(engine.train, known, targets[:n_rows], **options))
    r2 = 1 - np.mean((model.predict(new) - targets[n_rows:]) ** 2) / targets[n_rows:].var()
    return [
        f"{n_rows:,} x {n_columns}",
        figure(peak / 1e6),
        figure(len(engine.dump_model(model)) / 1e6),
        f"{r2:.4f}",
    ]


def length(options: dict[str, Any]) -> str:
    rows = [in_new_process(_long_regression, *shape, options) for shape in ((200_000, 10), (1_000_000, 3))]
    return markdown(["Friedman-1", "Peak, MB", "File, MB", "R²"], rows)


TRAPS: dict[str, Callable[[dict[str, Any]], str]] = {
    trap.__name__: trap for trap in (noise, rare_events, order_in_time, groups, length)
}
