"""Gathers the parts of a report that apply to a model."""

from engine.inspection.tree_nodes import view_tree
from engine.models.bagged_loess import BaggedLoess
from engine.models.forest import Forest
from engine.models.model import Model
from engine.report import columns, confusion, curves, fit, scores
from engine.report.rendering import render, report_assets, report_policy
from engine.trees.sample import Sample

_TREE_DEPTH = 3


def render_report(model_id: str, model: Model, sample: Sample | None) -> str:
    summary, has_trees = model.summary, isinstance(model, Forest)
    judged = fit.judged_rows(model, sample) if isinstance(model, Forest) and sample else None
    return render(
        "report.html",
        id=model_id,
        summary=summary,
        assets=report_assets(),
        policy=report_policy(),
        scores=scores.headline(summary),
        confusion=confusion.tabulate(model, judged),
        fit=fit.predicted_against_actual(judged) if judged and not model.classes else None,
        learning=curves.error_by_trees(summary),
        pruning=curves.error_by_size(summary),
        loess=curves.loess_curves(model, sample) if isinstance(model, BaggedLoess) else None,
        drivers=columns.drivers(model, sample) if has_trees else None,
        tree=view_tree(model, 0, _TREE_DEPTH) if type(model) is Forest else None,
    )
