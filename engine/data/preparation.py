"""From a training table to a schema, a matrix and targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.data.capacity import check_features, check_names
from engine.data.column_threads import map_columns
from engine.data.dataset import Dataset
from engine.data.infer import (
    Learnt,
    Told,
    find_unit,
    is_identifier,
    learn_column,
    names_an_identifier,
    ranged_column,
)
from engine.data.labelled import GivenLabels, drop_unlabelled, given_labels, require_rows
from engine.data.parse.decimal_mark import learn_mark
from engine.data.parse.numbers import refuse_infinities
from engine.data.parse.quantities import without_notation
from engine.data.parse.style import Style
from engine.data.ranges import column_ranges
from engine.data.row_keys import find_times, read_groups
from engine.data.rows import rows_to_learn_from
from engine.data.schema import Column, Schema
from engine.data.tables.faults import UnusableColumnError, also_reporting
from engine.data.tables.names import describe_absence, match_names
from engine.data.tables.read_options import Mark
from engine.data.tables.table import Numbers, Table
from engine.data.targets import learn_labels, read_weights
from engine.data.wording import quote, shorten, some
from engine.errors import DataError, OptionError, Place
from engine.limits import DEFAULT_LIMITS, Limits, check_limit
from engine.options import ColumnOptions

_OF_THIS_FILE = ("encoding", "header_row", "sheet")  # the schema keeps the other options, for later tables
_MOST_WITNESSES = 50
_COMMA_AT_DIGIT = "\\d[,\uff0c]|[,\uff0c]\\d"


@dataclass(frozen=True)
class Roles:
    """What the options ask of each column, by its index in the table."""

    target: int | None
    weight: int | None
    group: int | None
    features: dict[int, Told]

    @property
    def used(self) -> list[int]:
        return [index for index in (*self.features, self.target, self.weight) if index is not None]


def prepare(
    table: Table,
    options: ColumnOptions,
    *,
    target: str | None = None,
    labels: GivenLabels | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Dataset:
    """Decide the task, each column's type and what to leave out, and encode the rest."""
    if (target is None) == (labels is None):
        raise OptionError("Send either `target`, the column to predict, or `labels`, its values.")
    check_limit(limits, "max_columns", len(table.names), "columns")
    roles = _assign_roles(require_rows(table), options, target)
    table = require_rows(rows_to_learn_from(table.remembering()))
    style = Style(table.options.missing_values, table.options.date_format, ".", table.delimiter is not None)
    style.warnings.extend([*table.warnings, *_check_keys(table, roles)])
    mark = table.options.decimal or _learn_mark(table, roles, options, style)
    style = replace(style, decimal=mark or ".")

    with also_reporting(partial(_learn_features, table, roles, style)):
        cells = table.cells(roles.target or 0) if labels is None else given_labels(labels, table)
        label_style = style if labels is None else replace(style, is_text_file=False)
        found = learn_labels(cells, None if options.task == "auto" else options.task, label_style, limits)
        table, targets = drop_unlabelled(table, found.values, style.warnings)
        weights = None if roles.weight is None else read_weights(table.cells(roles.weight), style)
    columns, matrix = _learn_features(table, roles, style)

    schema = Schema(
        columns=columns,
        target=found.target(cells.name if labels is None else None),
        layout=table.names,
        weight=None if roles.weight is None else table.names[roles.weight],
        delimiter=table.delimiter,
        decimal=mark,
        date_format=style.date_format,
        missing_values=style.missing_values,
    )
    check_names(schema)
    groups = None if roles.group is None else read_groups(table.cells(roles.group), style)
    times = find_times(table, options.time, schema, matrix, style)
    reading = {name: value for name in _OF_THIS_FILE if (value := getattr(table.options, name))}
    return Dataset(schema, matrix, targets, weights, shorten(style.warnings), groups, times, reading)


def _assign_roles(table: Table, options: ColumnOptions, target: str | None) -> Roles:
    asked = {
        "target": [] if target is None else [target],
        "weight": [] if options.weight is None else [options.weight],
        "group": [] if options.group is None else [options.group],
        "ignore": [name for name in options.ignore if name != options.group],
        "categorical": options.categorical,
        "numeric": options.numeric,
    }
    roles: dict[int, Any] = {}
    for role, names in asked.items():
        for name, index in zip(names, match_names(names, table.names) if names else (), strict=True):
            if index is None:
                message = f"{describe_absence(name, table.names)} It is named in `{role}`.{table.header_hint}"
                raise OptionError(message, [Place(message, name[:200])])
            if roles.setdefault(index, role) != role:
                hint = " Set `task` to say what the target holds." if roles[index] == "target" else ""
                raise OptionError(
                    f"Column {quote(name)} is named in both `{roles[index]}` and `{role}`.{hint}"
                )
    owners = {role: index for index, role in roles.items()}
    features = {
        index: roles.get(index)
        for index in range(len(table.names))
        if roles.get(index) not in ("target", "weight", "group", "ignore")
    }
    return Roles(owners.get("target"), owners.get("weight"), owners.get("group"), features)


def _check_keys(table: Table, roles: Roles) -> list[str]:
    """Refuse a repeated target and misspelt keys, and warn of other repeats and of absent keys."""
    if not table.repeats and table.records is None:
        return []
    warnings = []
    used = {table.names[index] for index in roles.features}
    repeats = {name: stem for name, stem in table.repeats.items() if name in used}
    for name, stem in repeats.items():
        if roles.target is not None and stem == table.names[roles.target]:
            raise DataError(
                f"Two columns have the target's name. Rename one, or name {quote(name)} in `ignore`."
            )
    if repeats:
        warnings.append(f"Columns with a repeated name were renamed to {some(list(repeats))}.")
    if records := table.records:
        keys = [records.names[index] for index in sorted(roles.used)]
        records.refuse_misspelt_keys(keys)
        if sparse := [key for key in keys if len(records.rows_lacking(key))]:
            warnings.append(f"Some rows lack {some(sparse)}, which counts as a missing value there.")
    return warnings


def _learn_mark(table: Table, roles: Roles, options: ColumnOptions, style: Style) -> Mark | None:
    if table.array is not None:
        return None
    classes = roles.target if options.task == "classification" else None
    indexes = [
        index for index in roles.used if index != classes and roles.features.get(index) != "categorical"
    ]
    if table.numbers is not None:
        indexes = _witnesses(table, table.numbers, indexes)
    columns = list(table.readable(indexes).values())
    return learn_mark(
        columns,
        lambda: table.text_besides(indexes),
        table.delimiter,
        style.warnings,
        lambda cells: without_notation(cells, find_unit(cells)),
    )


def _witnesses(table: Table, numbers: Numbers, indexes: list[int]) -> list[int]:
    """Plain columns can show nothing but a point. Unless a comma may contest it, a few speak for all."""
    others = table.readable(index for index in indexes if not numbers.is_plain[index])
    texts = (cells.text for cells in others.values() if cells.text is not None)
    if table.delimiter and any(text.str.contains(_COMMA_AT_DIGIT).any() for text in texts):
        return indexes
    pointed = [index for index in indexes if numbers.has_points[index] and table.delimiter]
    return sorted({*others, *pointed[:_MOST_WITNESSES]})


def _learn_features(table: Table, roles: Roles, style: Style) -> tuple[list[Column], NDArray[Any]]:
    needs_rules = "categorical" in roles.features.values() or style.missing_numbers
    if table.array is not None and roles.features and not needs_rules:
        return _pass_through(table, table.array, list(roles.features))

    untold = table.readable(
        index
        for index, told in roles.features.items()
        if told is None and names_an_identifier(table.names[index])
    )
    identifiers = [index for index, cells in untold.items() if is_identifier(cells, style)]
    others = {index: told for index, told in roles.features.items() if index not in identifiers}
    numbers = _plain_numbers(table, style)
    if learnt := _learn_columns(table, others, numbers, style):
        style.warnings.extend(
            f"Left out column {quote(table.names[index])}, which is a row index. "
            "To keep it, name it in `categorical` or `numeric`."
            for index in identifiers
        )
    else:
        learnt = _learn_columns(table, dict.fromkeys(identifiers), numbers, style)
    if not learnt:
        raise DataError(" ".join(["The table has no column to learn from.", *style.warnings[-3:]]))
    check_features(columns := [found.column for found in learnt.values()])
    return columns, _lay_out(learnt, numbers, style)


def _plain_numbers(table: Table, style: Style) -> Numbers | None:
    """Those of the rows that are left, unless the table's style may read them otherwise."""
    numbers = table.numbers
    if table.array is not None:
        every = np.ones(len(table.names), np.bool_)
        numbers = Numbers(table.array, is_plain=every, has_points=~every, texts={})
    if numbers is None or style.missing_values or style.date_format or style.decimal != ".":
        return None
    return numbers if table.kept is None else numbers._replace(array=numbers.array[table.kept])


def _learn_columns(
    table: Table, features: dict[int, Told], numbers: Numbers | None, style: Style
) -> dict[int, Learnt]:
    def learn(index: int, style: Style) -> Learnt | None:
        try:
            return learn_column(table.cells(index), features[index], style)
        except UnusableColumnError as error:
            if features[index]:
                raise
            style.warnings.append(f"{error.faults[0].finding} It cannot be learnt from, and was left out.")
            return None

    learnt: dict[int, Learnt | None] = {}
    if numbers is not None:
        lows, highs = (ends.tolist() for ends in column_ranges(numbers.array))
        for index, told in features.items():
            is_finite = -np.inf < lows[index] <= highs[index] < np.inf
            if numbers.is_plain[index] and told != "categorical" and is_finite:
                column = ranged_column(table.names[index], "numeric", lows[index], highs[index])
                learnt[index] = Learnt(column, numbers.array[:, index])
    others = [index for index in features if index not in learnt]
    learnt.update(zip(others, map_columns(learn, others, style, table.n_rows), strict=True))
    return {index: found for index in features if (found := learnt[index])}


def _lay_out(by_index: dict[int, Learnt], numbers: Numbers | None, style: Style) -> Floats:
    learnt = list(by_index.values())
    n_rows, widths = len(learnt[0].values), [len(found.column.parts) for found in learnt]
    starts = [0, *accumulate(widths)]
    if numbers is None:
        matrix, unfilled = np.empty((n_rows, starts[-1]), order="F"), list(range(len(learnt)))
    else:  # its columns lie far apart in memory, so they are copied together
        matrix = numbers.array.take(np.repeat(list(by_index), widths), axis=1, mode="clip")
        matrix = matrix.astype(np.float64, copy=False)
        unfilled = [
            at for at, found in enumerate(learnt) if not np.may_share_memory(found.values, numbers.array)
        ]

    def fill(at: int, _: Style) -> None:
        for index, feature in enumerate(learnt[at].column.expand(learnt[at].values), starts[at]):
            matrix[:, index] = feature

    map_columns(fill, unfilled, style, n_rows)
    return matrix


def _pass_through(
    table: Table, array: NDArray[Any], indexes: Sequence[int]
) -> tuple[list[Column], NDArray[Any]]:
    """A numeric array is a matrix already, and is copied only to leave something out."""
    if len(indexes) < array.shape[1]:
        array = array[:, indexes]
    if table.kept is not None:
        array = array[table.kept]
    lows, highs = column_ranges(array)
    for at in np.flatnonzero(np.isinf(lows) | np.isinf(highs)).tolist():
        refuse_infinities(table.cells(indexes[at]), array[:, at])
    ranges = zip(indexes, lows.tolist(), highs.tolist(), strict=True)
    return [ranged_column(table.names[index], "numeric", low, high) for index, low, high in ranges], array
