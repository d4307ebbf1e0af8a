"""Decides a table's decimal mark, for the whole table, since 6.825 alone may be either."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from engine.data.parse.numbers import number_pattern, undress
from engine.data.tables.cells import Cells
from engine.data.tables.read_options import Mark
from engine.data.wording import quote
from engine.errors import DataError, Place

_SAMPLE_CELLS = 1_000
_LEAST_SAMPLE_ROWS = 10
_BATCH_CELLS = 1_000_000


class Witness(NamedTuple):
    column: str
    row: int
    cell: str

    def __str__(self) -> str:
        return f"{quote(self.cell)} in row {self.row} of column {quote(self.column)}"

    def error(self, message: str) -> DataError:
        message += " Set `decimal` to '.' or ','."
        return DataError(message, [Place(message, self.column, self.row)])


class Evidence(NamedTuple):
    proofs: dict[Mark, Witness]  # cells that are numbers with only that decimal mark
    doubts: dict[Mark, Witness]  # cells, such as 6.825, where that mark may as well group thousands


def learn_mark(
    columns: Sequence[Cells],
    others: Callable[[], Sequence[Cells]],
    delimiter: str | None,
    warnings: list[str],
    without_unit: Callable[[Cells], Cells],
) -> Mark | None:
    """The mark of a training table, or None if nothing depends on it or shows it."""
    mark, doubts = _proven_mark(columns, others, delimiter)
    if mark is None and (bare := [plain for cells in columns if (plain := without_unit(cells)) is not cells]):
        mark, more = _proven_mark(bare, others, delimiter)
        doubts = more | doubts
    if mark is None and delimiter == ",":
        if "," in doubts:
            warnings.append(
                f"The comma of {doubts[',']} was taken to group thousands. If not, set `decimal`."
            )
        return "."
    return mark or _settle(doubts, delimiter, None)


def choose_mark(
    columns: Sequence[Cells],
    others: Callable[[], Sequence[Cells]],
    delimiter: str | None,
    trained: tuple[str | None, Mark | None],
) -> Mark:
    """The mark of a table to predict: its own evidence, then training's if the delimiter is the same."""
    mark, doubts = _proven_mark(columns, others, delimiter)
    trained_delimiter, trained_mark = trained
    if mark is None and delimiter == trained_delimiter:
        mark = trained_mark
    return mark or _settle(doubts, delimiter, trained_mark) or "."


def _settle(doubts: dict[Mark, Witness], delimiter: str | None, trained: Mark | None) -> Mark | None:
    """Typed formats and comma-separated files write a point. A lone column writes what training did."""
    customary = "." if delimiter in (None, ",") else (trained or ".") if delimiter == "" else None
    for mark, witness in doubts.items():
        if mark != customary:
            raise witness.error(f"{witness} is ambiguous: {mark!r} may mark decimals or group thousands.")
    return next(iter(doubts), None)


def _proven_mark(
    columns: Sequence[Cells], others: Callable[[], Sequence[Cells]], delimiter: str | None
) -> tuple[Mark | None, dict[Mark, Witness]]:
    proofs, doubts = _examine(columns)
    if len(proofs) > 1:
        raise proofs[","].error(f"The table has two decimal marks: {proofs['.']}, and {proofs[',']}.")
    # Between commas a point is a decimal mark, whatever an address like 192.168.100.200 suggests.
    if doubts and not proofs and (delimiter != "," or "," in doubts):
        proofs = _examine(others()).proofs
    return (next(iter(proofs)) if len(proofs) == 1 else None), doubts


def _examine(columns: Sequence[Cells]) -> Evidence:
    """Look at the first rows, and at the rest only if those prove nothing."""
    texts = [(cells, text) for cells in columns if (text := cells.text) is not None]
    evidence = Evidence({}, {})
    for batch in _batches(texts):
        _gather(batch, evidence)
        if evidence.proofs:
            break
    return evidence


def _batches(texts: list[tuple[Cells, pl.Series]]) -> Iterator[list[tuple[Cells, pl.Series]]]:
    if not texts:
        return
    n_rows = max(_LEAST_SAMPLE_ROWS, _SAMPLE_CELLS // len(texts))
    yield [(cells, text.slice(0, n_rows)) for cells, text in texts]
    if len(texts[0][1]) > n_rows:
        step = max(1, _BATCH_CELLS // len(texts[0][1]))
        yield from (texts[start : start + step] for start in range(0, len(texts), step))


def _gather(batch: list[tuple[Cells, pl.Series]], evidence: Evidence) -> None:
    # The columns lie end to end, so that a wide table costs no more calls than a narrow one.
    cells = pl.concat([text for _, text in batch], rechunk=True)
    if not cells.str.contains(r"[.,][0-9]").any():
        return
    bare = pl.col("bare")
    tests = cells.to_frame("cell").select(bare=undress(pl.col("cell")))
    point, comma, has_point, has_comma, has_digit = (
        test.fill_null(False).to_numpy().reshape(len(batch), -1)
        for test in tests.select(
            bare.str.contains(pattern).alias(str(index))
            for index, pattern in enumerate((number_pattern("."), number_pattern(","), r"\.", ",", "[0-9]"))
        )
    )
    # A number here and there in a column of text shows nothing.
    numeric = (2 * (point | comma).sum(axis=1) >= has_digit.sum(axis=1))[:, None]
    findings: list[tuple[dict[Mark, Witness], Mark, np.typing.NDArray[np.bool_]]] = [
        (evidence.proofs, ".", point & ~comma),
        (evidence.proofs, ",", comma & ~point),
        (evidence.doubts, ".", point & comma & has_point),
        (evidence.doubts, ",", point & comma & has_comma),
    ]
    for witnesses, mark, fits in findings:
        if (found := fits & numeric).any():
            index, row = divmod(int(found.argmax()), found.shape[1])
            column = batch[index][0]
            witnesses.setdefault(
                mark, Witness(column.name, column.numbers_of(np.array([row])).item(), column[row])
            )
