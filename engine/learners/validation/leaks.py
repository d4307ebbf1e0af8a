"""Find what would let a model know its answers beforehand, and so score better than it will in use."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.data import Dataset
from engine.data.row_keys import RowKey
from engine.data.wording import quote
from engine.models.model import Model

_LEAST_ROWS, _MOST_SUSPECTS = 40, 3
_LEAST_REPEATED, _CLEARLY_MORE = 0.25, 25  # of the distinct rows; and than among shuffled columns
_GIVEN_AWAY = {"classification": 0.02, "regression": 0.005}  # the share of the target's variance that is left
_ID_WORDS = re.compile(
    r"(?:^|_)(?:id|uid|uuid|key|subj|subject|patient|pid|participant|person|individual|respondent|customer|client"
    r"|user|account|member|student|household|family|device|session|animal|firm)(?:_?(?:no|nr|num|number|code))?$"
    r"|(?:user|customer|patient|person|subject|client|student|house|hh|pat|cust)id$"
)
_LEAST_GROUPS, _LEAST_GROUP_SIZE, _LEAST_CORRELATION = 10, 1.5, 0.15
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def group_duplicates(data: Dataset) -> Dataset:
    """If rows were copied wholesale, a row and its copies become a group, so that scores stay true."""
    if data.groups is not None or len(data.targets) < _LEAST_ROWS:
        return data
    hashes = _hash_repeated_rows(data, lambda cells: cells, _LEAST_REPEATED)
    if hashes is None:
        return data
    # Rows of a few discrete columns repeat by nature: some far more than others, and in any shuffle too.
    distinct, groups, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    shuffle, least = np.random.default_rng(0).permutation, _share_repeated(hashes) / _CLEARLY_MORE
    is_uneven = counts[counts > 1].var() > 1.2 * (counts[counts > 1].mean() - 1)
    if is_uneven or _hash_repeated_rows(data, shuffle, least) is not None:
        return data
    warning = (
        f"{len(hashes) - len(distinct):,} of the {len(hashes):,} rows are duplicates of others. "
        "Scores hold a row out together with its copies. If the copies are a slip, remove them."
    )
    return replace(data, groups=RowKey("duplicated row", groups), warnings=[*data.warnings, warning])


def _hash_repeated_rows(
    data: Dataset, arrange: Callable[[Any], Any], least_share: float
) -> NDArray[np.uint64] | None:
    """None as soon as the first columns show that too few rows repeat, as in most tables they do."""
    hashes = np.zeros(len(data.targets), np.uint64)
    for count, cells in enumerate(chain([data.targets], data.matrix.T), 1):
        hashes = (hashes ^ np.asarray(arrange(cells), np.float64).view(np.uint64)) * _MIXER
        hashes ^= hashes >> np.uint64(32)
        if count.bit_count() == 1 and count > 2 and _share_repeated(hashes) < least_share:
            return None
    return hashes if _share_repeated(hashes) >= least_share else None


def _share_repeated(hashes: NDArray[np.uint64]) -> float:
    ordered = np.sort(hashes)
    repeats = ordered[1:] == ordered[:-1]
    n_repeated = np.count_nonzero(repeats[1:] > repeats[:-1]) + int(repeats[0])
    return float(n_repeated / (len(hashes) - np.count_nonzero(repeats)))


def find_giveaways(model: Model, data: Dataset) -> list[str]:
    """Warn of a leading column along which neighbouring rows nearly always have the same answer."""
    schema, sample = model.schema, model.sample
    if sample is None or len(sample.targets) < _LEAST_ROWS or len(schema.columns) < 2:
        return []
    targets = sample.targets if model.classes else np.sort(sample.targets).searchsorted(sample.targets)
    suspects = [
        name
        for name in islice(model.summary.importance, _MOST_SUSPECTS)
        if model.classes or not data.times or name != data.times.column
    ]
    return [
        f"Column {quote(name)} alone all but gives the target away. If it is a copy of the target, or is "
        "filled in only afterwards, the scores are false: name it in `ignore`."
        for name in suspects
        if _share_unexplained(
            sample.matrix[:, schema.spans[schema.names.index(name)].start], targets, bool(model.classes)
        )
        < _GIVEN_AWAY[schema.target.task]
    ]


def _share_unexplained(cells: Floats, targets: NDArray[Any], are_classes: bool) -> float:
    """How much neighbours differ, against random pairs. The rows come in a random order."""
    changes = np.diff(targets[cells.argsort(kind="stable")])
    if not are_classes:
        return float(np.square(changes).mean() / 2 / variance) if (variance := targets.var()) else 1.0
    counts = np.bincount(targets.astype(int))
    unavoidable = np.count_nonzero(counts) - 1
    by_chance = len(targets) - np.square(counts).sum() / len(targets) - unavoidable
    return (
        float((np.count_nonzero(changes) - unavoidable) / by_chance) if by_chance >= _LEAST_ROWS / 3 else 1.0
    )


def find_groups(data: Dataset) -> list[str]:
    """Warn of a column with an id's name, whose values repeat, and whose rows have similar answers."""
    if data.groups is not None:
        return []
    return [
        f"Column {quote(column.name)} looks like an id whose rows belong together, so the scores hold only "
        "for ids that training has seen. If the model will meet new ones, name it in `group`."
        for column, span in zip(data.schema.columns, data.schema.spans, strict=True)
        if len(column.parts) == 1
        and _is_named_like_an_id(column.name)
        and _clusters_targets(data.matrix[:, span.start], data)
    ]


def _is_named_like_an_id(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name[-100:]).lower().strip("_")
    return _ID_WORDS.search(words) is not None


def _clusters_targets(cells: NDArray[Any], data: Dataset) -> bool:
    """By the intraclass correlation, from a one-way analysis of variance."""
    known = cells == cells
    values, groups, sizes = np.unique(cells[known], return_inverse=True, return_counts=True)
    if len(values) < _LEAST_GROUPS or sizes.mean() < _LEAST_GROUP_SIZE or (values % 1).any():
        return False
    targets = data.targets[known]
    if data.schema.target.classes:
        targets = 1.0 * (targets == np.bincount(targets.astype(int)).argmax())
    within = np.square(targets - (np.bincount(groups, targets) / sizes)[groups]).sum() / (
        len(targets) - len(values)
    )
    return bool(within < (1 - _LEAST_CORRELATION) * targets.var())
