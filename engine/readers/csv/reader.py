"""Reads CSV and TSV, every cell as text."""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import numpy as np
import polars as pl

from engine.arrays import Flags, Indexes
from engine.data import ReadOptions, Table
from engine.data.rows.framing import COLUMNS_SEEN
from engine.data.tables.names import PADDING
from engine.data.tables.table import Sheet
from engine.errors import DataError
from engine.limits import Limits
from engine.readers.csv.dialect import (
    NO_DELIMITER,
    find_dialect,
    first_rows,
    hinted_delimiter,
    requote,
    unify_line_ends,
)
from engine.readers.csv.scanning import Counts, IrregularQuotesError, count_cells, split_rows
from engine.readers.guards.sizes import check_cells, check_shape
from engine.readers.header import ROWS_SEARCHED, Row, extent, find_header, note_titles
from engine.readers.number_rows import LEAST_BYTES, NumberRows, read_number_lines
from engine.readers.sheets import sheet_table, told_header
from engine.readers.text import to_utf8

_SPARE_COLUMNS = 16  # past the header, read to tell stray delimiters from stray cells
_LONG_LINE, _PIECE_BYTES = 2**20, 2**22


def read_delimited(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    warnings: list[str] = []
    text = unify_line_ends(to_utf8(body, options.encoding, warnings))
    _check_first_lines(text, limits)
    dialect = find_dialect(text, options.delimiter or hinted_delimiter(text), wanted)
    if dialect.is_aligned:
        check_cells(text.count(b'"') // 2, limits)
    text, delimiter = dialect.apply(text), dialect.delimiter
    try:
        counts = _measure(text, delimiter, limits)
    except IrregularQuotesError:
        text = requote(text, delimiter)
        counts = _measure(text, delimiter, limits)
    titles, header = _read_head(text, delimiter, counts, options, wanted)
    start = len(titles) + (header is not None)
    counts = counts[start:]
    width = int(np.bincount(counts).argmax()) if header is None else max(len(header), 1)
    n_read = min(int(counts.max(initial=width)), width + _SPARE_COLUMNS)
    check_shape(len(counts), n_read, limits)
    sheet = Sheet(delimiter.strip(NO_DELIMITER), n_head_rows=start)
    if rows := _wide_numbers(text, delimiter, start, counts, width):
        table = _table_of_numbers(header, rows, sheet, options)
    else:
        frame = _read_text_cells(text, delimiter, start, n_read, len(counts))
        table = _table_of_text(header, frame, counts, width, sheet, options)
    return replace(table, warnings=warnings + note_titles(titles))


def _wide_numbers(text: bytes, delimiter: str, start: int, counts: Counts, width: int) -> NumberRows | None:
    """If no row is ragged or blank. A narrow table gains nothing, since its text is looked at anyway."""
    if width < 2 * COLUMNS_SEEN or len(text) < LEAST_BYTES or delimiter == " " or (counts != width).any():
        return None
    rows = read_number_lines(text, start, delimiter)
    if rows is None or rows.numbers.array.shape != (len(counts), width):
        return None
    array, is_plain = rows.numbers.array, rows.numbers.is_plain
    unsure = np.isnan(array[:, is_plain.argmax()])
    return (
        None if 2 * is_plain.sum() < width or np.isnan(array[unsure][:, is_plain]).all(axis=1).any() else rows
    )


def _table_of_numbers(header: Row | None, rows: NumberRows, sheet: Sheet, options: ReadOptions) -> Table:
    @cache
    def column(at: int) -> pl.Series:
        # A first line keeps polars from taking a cell's start for a byte-order mark, or for compression.
        lines = b"_\n" + rows.column(at, b"\n")
        return _read_text_cells(lines, sheet.delimiter or ",", 1, 1, len(rows.starts)).to_series()

    shape = rows.numbers.array.shape
    table = sheet_table(header, shape, column, lambda at: bool(_is_blank(column(at)).all()), sheet, options)
    return replace(table, numbers=rows.numbers) if len(table.names) == shape[1] else table


def _table_of_text(
    header: Row | None, frame: pl.DataFrame, counts: Counts, width: int, sheet: Sheet, options: ReadOptions
) -> Table:
    is_row, is_blank, is_ragged = _mark_rows(frame, counts, width, extent(header) if header else width)
    columns = (frame if is_row.all() else frame.filter(is_row)).get_columns()[:width]
    sheet = replace(
        sheet,
        blank_rows=np.flatnonzero(is_blank[is_row]),
        ragged_rows=np.flatnonzero(is_ragged[is_row]),
        from_the_right=partial(_from_the_right, frame.filter(is_ragged), counts[is_ragged] - width),
    )
    shape = len(columns[0]), width
    return sheet_table(
        header, shape, columns.__getitem__, lambda at: bool(_is_blank(columns[at]).all()), sheet, options
    )


def _read_head(
    text: bytes, delimiter: str, counts: Counts, options: ReadOptions, wanted: Sequence[str]
) -> tuple[list[Row], Row | None]:
    """The rows above the header, and the header."""
    at = told_header(options, len(counts))
    if at == -1:
        return [], None
    head = first_rows(text, delimiter, ROWS_SEARCHED if at is None else at + 1)
    if at is None:
        start = 1 if hinted_delimiter(text) else 0
        at = start + find_header(head[start:], wanted)
    if at >= len(head):
        raise DataError("The file has no header row that can be read. Set `delimiter` or `header_row`.")
    has_row_names = _has_unnamed_row_names(text, head[at], counts[at + 1 :]) or (
        delimiter == " " and _has_row_numbers(head[at], head[at + 1 :])
    )
    return head[:at], ["", *head[at]] if has_row_names else head[at]


def _check_first_lines(text: bytes, limits: Limits) -> None:
    """The first rows become Python lists, so a vast one is refused before that."""
    for line in islice(io.BytesIO(text), ROWS_SEARCHED):
        if len(line) > _LONG_LINE:
            check_shape(1, max(map(line.count, b",;\t|")), limits)


def _measure(text: bytes, delimiter: str, limits: Limits) -> Counts:
    chunks, n_rows, width = [], 0, 0
    for counts in count_cells(text, delimiter):
        chunks.append(counts)
        n_rows += len(counts)
        width = width or (int(np.median(counts)) if len(counts) else 0)
        check_shape(0, int(counts.max(initial=0)), limits)
        check_shape(n_rows - 1, width, limits)
    return np.concatenate(chunks)


def _has_unnamed_row_names(text: bytes, header: Row, counts: Counts) -> bool:
    """R's write.table gives each row a quoted name, and the header no cell for it."""
    if not len(counts) or not text.startswith(b'"') or (counts != len(header) + 1).any():
        return False
    return text.count(b'\n"') >= len(counts) and not text[-3:].rstrip(b"\r\n").endswith(
        (b",", b";", b"\t", b"|")
    )


def _has_row_numbers(header: Row, below: Sequence[Row]) -> bool:
    """pandas and R print a table with a number before each row, and nothing above the numbers."""
    rows = [row for row in below if row]
    numbers = {row[0] for row in rows if len(row) == len(header) + 1 and row[0].isdecimal()}
    return len(numbers) == len(rows) > 0


def _mark_rows(frame: pl.DataFrame, counts: Counts, width: int, n_named: int) -> tuple[Flags, Flags, Flags]:
    """Which lines are rows at all, which are blank, and which are ragged."""
    columns = frame.get_columns()
    is_blank = np.zeros(len(counts), np.bool_)
    is_blank[_blank_rows(columns, np.arange(len(counts)))] = True
    is_row = ~is_blank | (counts > 1) | (width == 1)  # an empty line is a row only in a file of one column
    is_ragged = ~is_blank & ((counts < n_named) | (counts > width))
    overlong = np.flatnonzero((counts > width) & (counts <= frame.width))
    is_ragged[_blank_rows(columns[width:], overlong)] = False  # only delimiters lie past the header
    return is_row, is_blank, is_ragged


def _from_the_right(ragged: pl.DataFrame, surplus: Counts, column: int) -> list[str | None]:
    places = (column + surplus).tolist()
    return [ragged.item(row, at) if 0 <= at < ragged.width else None for row, at in enumerate(places)]


def _read_text_cells(text: bytes, delimiter: str, start: int, width: int, n_rows: int) -> pl.DataFrame:
    """In pieces, since polars lets nobody else's table in while it reads one."""
    read = partial(
        pl.read_csv,
        has_header=False,
        separator=delimiter,
        schema={f"column_{index}": pl.String for index in range(width)},
        skip_rows=1,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    )
    try:
        # The line end in front keeps polars from taking a piece's first bytes for a mark of some encoding.
        frames = [read(b"\n" + piece) for piece in split_rows(text, start, _PIECE_BYTES)]
    except pl.exceptions.PolarsError:
        frames = []
    if not frames or sum(map(len, frames)) != n_rows:
        raise DataError("The file's rows cannot be told apart. Check its quotes, or set `delimiter`.")
    return pl.concat(frames)


def _is_blank(cells: pl.Series) -> Flags:
    # Comparing is far quicker than stripping, and clears every cell that starts with visible ASCII.
    is_blank = ~cells.is_between(pl.lit("!"), pl.lit("~")).fill_null(False).to_numpy()
    if is_blank.any():
        is_blank[is_blank] = (
            (cells.filter(is_blank).str.strip_chars(PADDING) == "").fill_null(True).to_numpy()
        )
    return is_blank


def _blank_rows(columns: Sequence[pl.Series], rows: Indexes) -> Indexes:
    """Those of `rows` that are blank in every column. The fullest column clears nearly all."""
    for cells in sorted(columns, key=pl.Series.null_count):
        if not len(rows):
            break
        if cells.null_count() < len(cells):
            rows = rows[_is_blank(cells if len(rows) == len(cells) else cells.gather(rows))]
    return rows
