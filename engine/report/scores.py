"""The few numbers at the top of a report, from the fairest rows that the model has."""

from typing import NamedTuple

from engine.report.wording import near_one, number, percent
from engine.results import Metrics, PruningStep, Summary

_OUT_OF_BAG = "Scored out of bag: each row only by the part of the model that never saw it."
_FORWARD = "Scored on the latest fifth of the rows, by a model that learnt only from the earlier ones."
_PRUNING_SET = "Scored on the pruning set. It also chose the tree, so new rows may score a little worse."
_CROSS_VALIDATED = "Scored by the cross-validation that chose the tree, so new rows may score a little worse."
_UNSCORED = (
    "No rows were held back from this model, so it has no fair score. "
    "Evaluate it on a labelled file to get one."
)


class Score(NamedTuple):
    name: str
    value: str
    note: str = ""


class Headline(NamedTuple):
    source: str
    scores: list[Score]
    metrics: Metrics | None = None


def held_back_metrics(summary: Summary) -> tuple[Metrics, str, str] | None:
    """Metrics on rows that were not learnt from, what those rows are called, and a sentence on them."""
    if summary.forward and (summary.forward.clearly_worse or not summary.oob):
        return summary.forward, "latest rows", _FORWARD
    if summary.oob and summary.oob.n_rows:
        return summary.oob, "out-of-bag rows", _OUT_OF_BAG
    if summary.pruning and summary.pruning.validation and summary.pruning.validation.n_rows:
        return summary.pruning.validation, "rows of the pruning set", _PRUNING_SET
    return None


def chosen_step(summary: Summary) -> PruningStep | None:
    pruning = summary.pruning
    if pruning is None:
        return None
    return next((step for step in pruning.path or () if step.leaves == pruning.leaves), None)


def headline(summary: Summary) -> Headline:
    if held_back := held_back_metrics(summary):
        metrics, _, source = held_back
        rows = Score("Rows scored", number(metrics.n_rows))
        return Headline(source, [*_scores(metrics), *_second_opinion(summary, metrics), rows], metrics)
    step = chosen_step(summary)
    if summary.pruning is None or step is None or step.error is None:
        return Headline(_UNSCORED, [])
    error, note = summary.pruning.error, ""
    if error is None:  # an older file has only the error that chose the tree
        error, note = step.error, "By the rows' weights" * is_weighted(summary)
    name, value = ("Accuracy", percent(1 - error)) if summary.classes else ("RMSE", number(error**0.5))
    return Headline(_CROSS_VALIDATED, [Score(f"Weighted {name}" if note else name, value, note)])


def is_weighted(summary: Summary) -> bool:
    return bool(summary.options.get("weight") or summary.options.get("class_weight"))


def _second_opinion(summary: Summary, leading: Metrics) -> list[Score]:
    """Of the out-of-bag and the forward scores, the first of those that do not lead."""
    if not (summary.forward and summary.oob and summary.oob.n_rows):
        return []
    other, note = (
        (summary.forward, "On the latest rows")
        if leading is summary.oob
        else (summary.oob, "Out of bag, which flatters it")
    )
    return [next(own for own in _scores(other) if own.name in ("Accuracy", "RMSE"))._replace(note=note)]


def _scores(metrics: Metrics) -> list[Score]:
    scores = []
    if metrics.auc is not None:
        scores.append(Score("AUC", near_one(metrics.auc), "A constant guess: 0.5"))
    if metrics.accuracy is not None:
        recalls = [own.recall for own in metrics.per_class or () if own.recall is not None] or [0]
        scores += [
            Score("Accuracy", percent(metrics.accuracy), f"A constant guess: {percent(metrics.baseline)}"),
            Score("Balanced accuracy", percent(sum(recalls) / len(recalls)), "Every class counts alike"),
        ]
    if metrics.rmse is not None:
        scores.append(
            Score("RMSE", number(metrics.rmse), f"A constant guess: {number(metrics.baseline or 0)}")
        )
    if metrics.mae is not None:
        scores.append(Score("MAE", number(metrics.mae), "The average miss"))
    if metrics.r2 is not None:
        scores.append(Score("R²", near_one(metrics.r2), "Share of variance explained"))
    return scores
