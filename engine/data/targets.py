"""Reads the target and the weights, and decides between classes and numbers."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.data.infer import find_notation, is_mistyped_numbers
from engine.data.parse.categories import (
    MISSING,
    category_key,
    codes_by_value,
    distinct_cells,
    missing_keys,
    numbers_if_unchanged,
    value_key,
    written,
)
from engine.data.parse.numbers import holds_codes, read_numbers, require_numbers
from engine.data.parse.quantities import Notation, read_quantities, require_quantities
from engine.data.parse.style import PLACEHOLDER, USUAL_MISSING_KEYS, Style
from engine.data.schema import Target, label_order
from engine.data.tables.cells import Cells, Distinct
from engine.data.tables.faults import Fault
from engine.data.tables.names import fold, group_by
from engine.data.wording import quote, some
from engine.errors import DataError, LimitError, OptionError
from engine.limits import Limits, check_limit
from engine.options import Label, Task

UNSEEN = -1

_LARGEST = 1e100  # squares of sums of these still fit a float
_MOST_NUMBERED_CLASSES = 20
_CLOSE_CALL = 10  # distinct values on either side of that


class Labels(NamedTuple):
    task: Task
    classes: list[Label] | None
    values: Floats  # NaN where a row has no label
    notation: Notation | None = None

    def target(self, name: str | None) -> Target:
        return Target(name=name, task=self.task, classes=self.classes, notation=self.notation)


def learn_labels(cells: Cells, task: Task | None, style: Style, limits: Limits) -> Labels:
    may_be_amounts = task == "regression" or (task is None and cells.text is not None)
    notation = find_notation(cells) if may_be_amounts or cells.are_durations else None
    task = task or _choose_task(cells, notation, style)
    if task == "regression":
        return Labels(task, None, _read_amounts(cells, notation, style), notation)
    return Labels(task, *_learn_classes(cells, style, limits))


def read_labels(cells: Cells, target: Target, style: Style) -> Floats:
    """By the model's own classes: UNSEEN for any other label, and NaN for none."""
    if target.classes is None:
        return _read_amounts(cells, target.notation, style)
    distinct = distinct_cells(cells)
    texts = list(map(written, distinct.values))
    codes = _class_codes(texts, target.classes, style)
    values: Floats = np.array(codes, np.float64)[distinct.codes]
    found = zip(texts, codes, distinct.counts, strict=True)
    if unseen := sorted({text for text, code, count in found if code == UNSEEN and count}):
        if np.count_nonzero(values == UNSEEN) > np.count_nonzero(values >= 0):
            finding = (
                f"Most rows of {quote(cells.name)} have labels that the model never saw: {some(unseen)}."
            )
            remedy = f"Its classes are {some(target.classes)}."
            raise Fault(cells.name, finding, remedy).error(
                int(cells.numbers_of(np.flatnonzero(values == UNSEEN))[0])
            )
        style.warnings.append(f"The model never saw the labels {some(unseen)}, so it gets those rows wrong.")
    return values


def _class_codes(texts: list[str], classes: list[Label], style: Style) -> list[float]:
    """A label is matched as it is written, then as a category is, where only one class fits."""
    exact = {written(label): code for code, label in enumerate(classes)}
    alike = {
        key: exact[same[0]] if len(same) == 1 else UNSEEN
        for key, same in group_by(category_key, exact).items()
    }
    usual = USUAL_MISSING_KEYS if style.missing_values is None and style.is_text_file else set()
    missing = {MISSING, *usual, *map(category_key, style.missing_values or ())}
    by_key = dict.fromkeys(missing | _placeholders_among([*exact, *texts]), np.nan) | alike
    by_value = codes_by_value(alike)
    keys = map(category_key, texts)
    return [
        exact.get(text, by_key.get(key, by_value.get(value_key(key), UNSEEN)))
        for text, key in zip(texts, keys, strict=True)
    ]


def _placeholders_among(texts: list[str]) -> set[str]:
    """The keys of labels such as "-" and "#DIV/0!", if all the others are numbers."""
    keys = set(map(category_key, texts)) - USUAL_MISSING_KEYS - {MISSING}
    placeholders = {key for key in keys if re.match(PLACEHOLDER, key)}
    others = keys - placeholders
    return placeholders if len(others) > 1 and all(key.lstrip("-").isdecimal() for key in others) else set()


def read_weights(cells: Cells, style: Style) -> Floats:
    weights = require_numbers(cells, read_numbers(cells, style))
    if len(wrong := np.flatnonzero(~((weights >= 0) & (weights <= _LARGEST)))):
        raise cells.error(wrong, "holds weights", f"A weight is a number from 0 to {_LARGEST:g}.")
    if not weights.any():
        raise DataError(f"All weights in column {quote(cells.name)} are zero. At least one must be more.")
    return np.array(weights)


def _read_amounts(cells: Cells, notation: Notation | None, style: Style) -> Floats:
    parsed = read_quantities(cells, notation, style)
    values = require_quantities(cells, parsed, notation, " For classes, set `task` to classification.")
    if len(huge := np.flatnonzero(abs(values) > _LARGEST)):
        raise cells.error(huge, f"is a target, which must lie within ±{_LARGEST:g}", "Rescale it.")
    return np.array(values)


def _choose_task(cells: Cells, notation: Notation | None, style: Style) -> Task:
    quiet = Style(style.missing_values, decimal=style.decimal)
    if notation and cells.text is not None and cells.count_distinct() > _MOST_NUMBERED_CLASSES:
        parsed = read_quantities(cells, notation, quiet)
        return "regression" if is_mistyped_numbers(cells, parsed) else "classification"
    parsed = read_numbers(cells, quiet)
    if len(parsed.stray):
        return "regression" if is_mistyped_numbers(cells, parsed) else "classification"
    sent_as_text = not style.is_text_file and len(cells.parts) == 1 and cells.text is not None
    if holds_codes(cells, parsed) or (sent_as_text and cells.count_distinct() <= _MOST_NUMBERED_CLASSES):
        return "classification"
    values = parsed.values
    if (np.floor(values) < values).any():
        return "regression"
    task = _task_of_whole_numbers(cells.name, values[~np.isnan(values)], style)
    if sent_as_text and task == "regression":
        style.warnings.append(
            f"The text in {quote(cells.name)} was read as numbers. For classes, set `task`."
        )
    return task


def _task_of_whole_numbers(name: str, values: Floats, style: Style) -> Task:
    distinct = np.unique(values)
    count = len(distinct)
    repeated = len(values) >= 2 * count
    are_codes = count > 0 and distinct.min() in (0, 1) and distinct.max() - distinct.min() == count - 1
    found = f"{quote(name)} holds {count:,} distinct whole numbers in {len(values):,} rows"
    if count > _MOST_NUMBERED_CLASSES and repeated and are_codes:
        raise OptionError(
            f"{found}, which may be classes or amounts. Set `task` to classification or regression."
        )
    if count <= _MOST_NUMBERED_CLASSES and repeated:
        if count > _MOST_NUMBERED_CLASSES - _CLOSE_CALL or (count > 2 and not are_codes):
            style.warnings.append(f"{found}, taken as classes. For amounts, set `task` to regression.")
        return "classification"
    if count <= _MOST_NUMBERED_CLASSES + _CLOSE_CALL:
        style.warnings.append(f"{found}, taken as amounts. For classes, set `task` to classification.")
    return "regression"


def _learn_classes(cells: Cells, style: Style, limits: Limits) -> tuple[list[Label], Floats]:
    if len(cells) > 100 * limits.max_classes and (count := cells.count_distinct()) > 10 * limits.max_classes:
        _check_class_count(cells.name, count, limits)  # before any work is spent on each label
    distinct = distinct_cells(cells)
    missing = missing_keys(distinct, style)
    _note_missing_labels(cells.name, distinct, missing, style)
    missing |= _placeholders_among(distinct.values)
    texts = [MISSING if category_key(value) in missing else written(value) for value in distinct.values]
    labels = _labels_by_text(texts, distinct.values, style)
    _check_class_count(cells.name, len(labels), limits)
    _note_classes(cells.name, list(labels), style)
    ordered = sorted(labels, key=lambda text: label_order(labels[text]))
    codes = {text: code for code, text in enumerate(ordered)}
    values = np.array([codes.get(text, np.nan) for text in texts], np.float64)[distinct.codes]
    return [labels[text] for text in ordered], values


def _note_missing_labels(name: str, distinct: Distinct, missing: set[str], style: Style) -> None:
    usual = missing_keys(distinct, replace(style, missing_values=None)) - {MISSING}
    keys = usual if style.missing_values is None else usual - missing
    spellings = sorted({written(value) for value in distinct.values if keys and category_key(value) in keys})
    if spellings and style.missing_values is None:
        style.warnings.append(
            f"{some(spellings)} in {quote(name)} was taken to mean no label. "
            "If it is a class, set `missing_values` to what does mean that, or to an empty text."
        )
    elif spellings and any(style.missing_values or ()):
        style.warnings.append(
            f"{some(spellings)} in {quote(name)} is a class, because `missing_values` does not list it. "
            "If it means no label, add it there."
        )


def _labels_by_text(texts: list[str], values: list[Any], style: Style) -> dict[str, Label]:
    """One label for each way of writing, typed if it ever came so: 1 and "1" are one class."""
    labels: dict[str, Label] = {}
    for text, value in zip(texts, values, strict=True):
        if text != MISSING and isinstance(labels.get(text, ""), str):
            labels[text] = text if isinstance(value, str) else value
    return (
        dict(zip(labels, numbers_if_unchanged(list(labels)), strict=True)) if style.is_text_file else labels
    )


def _check_class_count(name: str, count: int, limits: Limits) -> None:
    try:
        check_limit(limits, "max_classes", count, "classes")
    except LimitError as error:
        raise LimitError(f"{error} Is {quote(name)} the right target? For amounts, set `task`.") from None


def _note_classes(name: str, texts: list[str], style: Style) -> None:
    if len(texts) == 1:
        style.warnings.append(
            f"{quote(name)} has a single class, {quote(texts[0])}, so that is every answer."
        )
    groups = group_by(lambda text: fold(text).rstrip("."), texts).values()
    if alike := sorted(sorted(group) for group in groups if len(group) > 1):
        style.warnings.append(
            f"Labels that differ only in case or a full stop are separate classes, such as {some(alike[0])}."
        )
