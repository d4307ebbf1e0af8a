"""Reads the target and the weights, and decides between classes and numbers."""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.data.infer import is_mistyped_numbers
from engine.data.parse.categories import (
    MISSING,
    category_key,
    distinct_cells,
    missing_keys,
    numbers_if_unchanged,
    written,
)
from engine.data.parse.numbers import holds_codes, read_numbers, require_numbers
from engine.data.parse.style import USUAL_MISSING_KEYS, Style
from engine.data.schema import Target, label_order
from engine.data.tables.cells import Cells
from engine.data.tables.names import group_by_fold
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


def learn_labels(cells: Cells, task: Task | None, style: Style, limits: Limits) -> Labels:
    task = task or _choose_task(cells, style)
    if task == "regression":
        return Labels(task, None, _read_amounts(cells, style))
    return Labels(task, *_learn_classes(cells, style, limits))


def read_labels(cells: Cells, target: Target, style: Style) -> Floats:
    """By the model's own classes: UNSEEN for any other label, and NaN for none."""
    if target.classes is None:
        return _read_amounts(cells, style)
    exact = {written(label): code for code, label in enumerate(target.classes)}
    alike: dict[str, int] = {}
    for text, code in exact.items():
        alike[category_key(text)] = UNSEEN if category_key(text) in alike else code
    missing = USUAL_MISSING_KEYS if style.missing_values is None and style.is_text_file else set()
    fallback = (
        dict.fromkeys({MISSING, *missing, *map(category_key, style.missing_values or ())}, np.nan) | alike
    )
    distinct = distinct_cells(cells)
    texts = list(map(written, distinct.values))
    codes = [exact.get(text, fallback.get(category_key(text), UNSEEN)) for text in texts]
    if unseen := sorted({text for text, code in zip(texts, codes, strict=True) if code == UNSEEN}):
        style.warnings.append(f"The model never saw the labels {some(unseen)}, so it gets those rows wrong.")
    values: Floats = np.array(codes, np.float64)[distinct.codes]
    return values


def read_weights(cells: Cells, style: Style) -> Floats:
    weights = require_numbers(cells, read_numbers(cells, style))
    if len(wrong := np.flatnonzero(~((weights >= 0) & (weights <= _LARGEST)))):
        raise cells.error(wrong, "holds weights", f"A weight is a number from 0 to {_LARGEST:g}.")
    if not weights.any():
        raise DataError(f"All weights in column {quote(cells.name)} are zero. At least one must be more.")
    return np.array(weights)


def _read_amounts(cells: Cells, style: Style) -> Floats:
    values = require_numbers(cells, read_numbers(cells, style), " For classes, set `task` to classification.")
    if len(huge := np.flatnonzero(abs(values) > _LARGEST)):
        raise cells.error(huge, f"is a target, which must lie within ±{_LARGEST:g}", "Rescale it.")
    return np.array(values)


def _choose_task(cells: Cells, style: Style) -> Task:
    parsed = read_numbers(cells, Style(style.missing_values, decimal=style.decimal))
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
    texts = [MISSING if category_key(value) in missing else written(value) for value in distinct.values]
    if style.missing_values is None and len(missing) > 1:
        spellings = sorted(
            {written(value) for value, text in zip(distinct.values, texts, strict=True) if not text}
        )
        style.warnings.append(
            f"{some(spellings[1:])} in {quote(cells.name)} was taken to mean no label. "
            "If it is a class, set `missing_values` to what does mean that, or to an empty text."
        )
    labels = _labels_by_text(texts, distinct.values, style)
    _check_class_count(cells.name, len(labels), limits)
    _note_classes(cells.name, list(labels), style)
    ordered = sorted(labels, key=lambda text: label_order(labels[text]))
    codes = {text: code for code, text in enumerate(ordered)}
    values = np.array([codes.get(text, np.nan) for text in texts], np.float64)[distinct.codes]
    return [labels[text] for text in ordered], values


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
    if alike := sorted(sorted(group) for group in group_by_fold(texts, loose=".").values() if len(group) > 1):
        style.warnings.append(
            f"Labels that differ only in case or a full stop are separate classes, such as {some(alike[0])}."
        )
