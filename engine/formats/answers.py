"""An answer as the columns of a table."""

from typing import Any

from engine.arrays import Floats
from engine.data.wording import some
from engine.errors import OptionError
from engine.results import Answer


def answer_columns(answer: Answer, levels: list[float] | None) -> dict[str, Any]:
    """The kept columns come first. `levels` are those of the quantiles."""
    columns: dict[str, Any] = {"prediction": answer.predictions}
    if answer.probabilities is not None and answer.classes is not None:
        columns |= _named("probability", answer.classes, answer.probabilities)
    if answer.quantiles is not None and levels is not None:
        columns |= _named("quantile", levels, answer.quantiles)
    if found := answer.shap_values:
        columns |= {"base": found.bases} | _named("contribution", found.names, found.contributions)
    kept = answer.kept or {}
    if taken := [name for name in kept if name in columns]:
        raise OptionError(f"`keep` names {some(taken)}, as the answer names a column of its own. Rename it.")
    return kept | columns


def _named(prefix: str, names: list[Any], values: Floats) -> dict[str, Any]:
    return {f"{prefix}_{name}": column for name, column in zip(names, values.T, strict=True)}
