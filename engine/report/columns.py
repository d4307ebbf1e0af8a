"""Which columns matter, and how the answer moves with the leading ones."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.inspection.importance import importance
from engine.inspection.partial_dependence import dependence
from engine.models.model import Model
from engine.report.charts import Axis, Chart, Series, Style
from engine.report.wording import label
from engine.results import Dependence, PermutationImportance, Summary
from engine.trees.sample import Sample

_MOST_RANKED, _MOST_PLOTTED, _MOST_CLASSES = 15, 6, 5
_MOST_SHUFFLED = 200  # each costs a prediction of the whole sample


class Drivers(NamedTuple):
    importance: list[Chart]
    dependence: list[Chart]
    notes: list[str]


def drivers(model: Model, sample: Sample | None) -> Drivers:
    summary = model.summary
    by_impurity = sorted(summary.importance, key=lambda name: -summary.importance[name])
    leading = by_impurity[:_MOST_RANKED]
    found = importance(model, sample, set(by_impurity[:_MOST_SHUFFLED]))
    charts = [_impurity(summary, leading)]
    rises = found.permutation or {}
    if rises:
        charts.append(_permutation(summary, rises))
    traced = [name for name in rises or leading if summary.importance.get(name)]
    if not sample:
        traced = [name for name in traced if summary.inspection and name in summary.inspection.dependence]
    plots = [dependence(model, sample, name) for name in traced[:_MOST_PLOTTED]]
    return Drivers(
        charts, _dependence_charts(summary, [plot for plot in plots if plot.values]), found.warnings
    )


def _impurity(summary: Summary, names: list[str]) -> Chart:
    cut = f" The first {len(names)} of {len(summary.columns):,} columns." * (
        len(names) < len(summary.columns)
    )
    return Chart(
        title="Impurity importance",
        caption=f"Each column's share of what the splits gained. It favours columns with many values.{cut}",
        x=Axis(scale="percent"),
        y=Axis(labels=list(map(label, names))),
        series=[Series.of("Share", "bars", [summary.importance[name] for name in names], range(len(names)))],
    )


def _permutation(summary: Summary, shuffled: dict[str, PermutationImportance]) -> Chart:
    rises, cut = dict(islice(shuffled.items(), _MOST_RANKED)), ""
    if len(shuffled) < len(summary.columns):
        cut = f" The first {len(rises)} of the {len(shuffled):,} columns that lead by impurity."
    elif len(rises) < len(shuffled):
        cut = f" The first {len(rises)} of {len(shuffled):,} columns."
    bars = Series.of("Rise", "bars", [rise.mean for rise in rises.values()], range(len(rises)))
    spreads = [rise.standard_error for rise in rises.values()]
    whiskers = Series(name="Standard error", style="whiskers", xs=bars.xs, ys=bars.ys, spreads=spreads)
    error = "Brier score" if summary.classes else "mean squared error"
    return Chart(
        title="Permutation importance",
        caption=f"The rise in the out-of-bag {error} when the column is shuffled, ± one standard error.{cut}",
        x=Axis(),
        y=Axis(labels=list(map(label, rises))),
        series=[whiskers, bars],
    )


def _dependence_charts(summary: Summary, plots: list[Dependence]) -> list[Chart]:
    if not plots:
        return []
    tables = [
        np.reshape(plot.probabilities or plot.predictions or [], (len(plot.values), -1)) for plot in plots
    ]
    shown = _liveliest(tables)
    names = [label(summary.classes[at]) for at in shown] if summary.classes else ["Mean prediction"]
    tables = [table[:, shown] for table in tables]
    answers = Axis(
        title="Probability" if summary.classes else label(summary.target or "Prediction"),
        scale="percent" if summary.classes else "numeric",
        span=(min(table.min() for table in tables), max(table.max() for table in tables)),
    )
    return [
        _dependence_chart(plot, dict(zip(names, table.T, strict=True)), answers)
        for plot, table in zip(plots, tables, strict=True)
    ]


def _liveliest(tables: list[Floats]) -> list[int]:
    """The classes whose probability moves most: the same in every chart, so that each keeps its colour."""
    movement = np.sum([np.ptp(table, axis=0) for table in tables], axis=0)
    return sorted((-movement).argsort(kind="stable")[:_MOST_CLASSES].tolist())


def _dependence_chart(plot: Dependence, lines: dict[str, Floats], answers: Axis) -> Chart:
    title = label(plot.column)
    if plot.type == "categorical":
        series = [Series.of(name, "mark", line, range(len(line))) for name, line in lines.items()]
        return Chart(title=title, x=answers, y=Axis(labels=list(map(label, plot.values))), series=series)
    style: Style = "line" if len(plot.values) > 1 else "mark"
    series = [Series.of(name, style, _positions(plot), line) for name, line in lines.items()]
    return Chart(title=title, x=Axis(scale=plot.type), y=answers, series=series)


def _positions(plot: Dependence) -> Floats:
    if plot.type == "numeric":
        return np.array(plot.values, float)
    day = "1970-01-01T" if plot.type == "time" else ""
    return np.array([f"{day}{value}" for value in plot.values], "datetime64[s]").astype(float)
