"""The delimiter, quoting and row lengths of a text file, settled before polars reads it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from engine.data.tables.names import fold
from engine.errors import DataError
from engine.readers.header import ROWS_SEARCHED, Row, count_names, extent

NO_DELIMITER = "\x1f"  # for a file of one column: a character that text does not hold

_DELIMITERS = ",;\t|"
_HINT = re.compile(rb'"?sep=([,;\t|])"?[,;\t|]*\r?\n')
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_HEAD_BYTES = 2**16


def unify_line_ends(text: bytes) -> bytes:
    """Ends every line with LF or CRLF, which polars takes."""
    if b"\r" in text and _LONE_RETURN.search(text):
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def hinted_delimiter(text: bytes) -> str | None:
    """From the `sep=;` line that exports put first for Excel."""
    return hint[1].decode() if (hint := _HINT.match(text)) else None


def first_rows(text: bytes, delimiter: str, count: int = ROWS_SEARCHED) -> list[Row]:
    rows: list[Row] = []
    n_cells = 0
    try:
        for row in islice(_parse(text, delimiter), count):
            rows.append(row)
            if (n_cells := n_cells + len(row)) > _HEAD_BYTES and len(rows) >= 10 and count == ROWS_SEARCHED:
                break
    except csv.Error:
        pass  # with a wrong delimiter, a quoted cell may never end
    return rows


def find_delimiter(text: bytes, wanted: Sequence[str]) -> str:
    """The one that brings out most of the `wanted` names, and then the one that gives the evenest rows."""
    head, keys = text[: _HEAD_BYTES + 20 * sum(map(len, wanted))], set(map(fold, wanted))
    scores = {mark: _score(first_rows(text, mark), keys) for mark in _DELIMITERS if mark.encode() in head}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best][1] else NO_DELIMITER


def requote(text: bytes, delimiter: str) -> bytes:
    """polars takes only RFC 4180's quotes, so inch marks and spaces before a quote are rewritten."""
    rewritten = io.BytesIO()
    stream = io.TextIOWrapper(rewritten, "utf-8", newline="")
    reader = _parse(text, delimiter)
    try:
        csv.writer(stream, delimiter=delimiter, lineterminator="\n").writerows(
            _closed_rows(reader, delimiter)
        )
    except csv.Error:
        raise DataError(
            "A quote opens a cell and never closes. Double each quote inside a quoted cell."
        ) from None
    stream.flush()
    return rewritten.getvalue()


def _parse(text: bytes, delimiter: str) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _closed_rows(rows: Iterator[list[str]], delimiter: str) -> Iterator[list[str]]:
    """Python's reader lets an open quote swallow the rows below it, which must not pass in silence."""
    for number, row in enumerate(rows, 1):
        for cell in row if "\n" in "".join(row) else ():
            if cell.endswith("\n") or ("\n" in cell and cell.count(delimiter) >= max(1, len(row) - 1)):
                raise DataError(
                    f"A quote opens a cell in line {number} and does not close there. "
                    "Double each quote inside a quoted cell."
                )
        yield row


def _score(rows: Sequence[Row], wanted: set[str]) -> tuple[int, bool, int, int]:
    """The most names in one row; whether that row, or else many, have several cells; and evenness."""
    n_names, is_split = max(((count_names(row, wanted), len(row) > 1) for row in rows), default=(0, False))
    widths = [len(row) for row in rows if extent(row)]
    split = Counter(width for width in widths if width > 1)
    width, n_alike = split.most_common(1)[0] if split else (0, 0)
    return n_names, is_split if n_names else 3 * split.total() >= len(widths) > 0, n_alike, width
