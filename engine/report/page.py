"""Gathers the parts of a report that apply to a model."""

from engine.models.bagged_loess import BaggedLoess
from engine.models.forest import Forest
from engine.models.model import Model
from engine.report import columns, confusion, curves, fit, scores, tree
from engine.report.rendering import render
from engine.trees.sample import Sample

_READING = {"delimiter", "decimal", "date_format", "missing_values"}


def render_report(model_id: str, model: Model, sample: Sample | None) -> str:
    summary, has_trees = model.summary, isinstance(model, Forest)
    judged = fit.judged_rows(model, sample) if isinstance(model, Forest) and sample else None
    return render(
        id=model_id,
        summary=summary,
        scores=scores.headline(summary),
        confusion=confusion.tabulate(model, judged),
        fit=fit.predicted_against_actual(judged) if judged and not model.classes else None,
        learning=curves.error_by_trees(summary),
        pruning=curves.error_by_size(summary),
        loess=curves.loess_curves(model, sample) if isinstance(model, BaggedLoess) else None,
        drivers=columns.drivers(model, sample) if has_trees else None,
        tree=tree.show_tree(model) if type(model) is Forest else None,
        options=summary.options
        | (summary.reading or {})
        | model.schema.model_dump(include=_READING, exclude_none=True),
    )
