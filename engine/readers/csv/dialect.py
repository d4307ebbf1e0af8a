"""The delimiter, quoting and row lengths of a text file, settled before polars reads it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from engine.data.tables.names import name_key
from engine.errors import DataError
from engine.readers.csv.aligned import squeeze
from engine.readers.header import ROWS_SEARCHED, Row, count_names, extent

NO_DELIMITER = "\x1f"  # for a file of one column: a character that text does not hold

_DELIMITERS = ",;\t|"
_HINT = re.compile(rb'"?sep=([,;\t|])"?[,;\t|]*\r?\n')
_LONE_RETURN = re.compile(rb"\r(?!\n)")
_SPACES_BETWEEN_NAMES = re.compile(rb"[^\n]*?\S {3,}\S")
_HEAD_BYTES = 2**16


class Dialect(NamedTuple):
    delimiter: str
    is_aligned: bool = False  # a run of delimiters counts as one

    def apply(self, text: bytes) -> bytes:
        return squeeze(text, self.delimiter) if self.is_aligned else text


class _Score(NamedTuple):
    n_names: int  # the most of the wanted ones in one row
    is_split: bool  # that row has several cells; or, without names, many rows do
    n_alike: int  # rows of the commonest width
    width: int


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


def find_dialect(text: bytes, told: str | None, wanted: Sequence[str]) -> Dialect:
    """The one that brings out most of the `wanted` names, and then the one that gives the evenest rows."""
    keys = set(map(name_key, wanted))
    head = text[: text.find(b"\n", _HEAD_BYTES + 20 * sum(map(len, wanted))) + 1 or None]
    if told:
        return _weigh(head, told, keys)[0] if told in " \t" else Dialect(told)
    delimiters = [NO_DELIMITER, *(mark for mark in _DELIMITERS if mark.encode() in head)]
    dialect, score = max((_weigh(head, mark, keys) for mark in delimiters), key=itemgetter(1))
    # Text is full of spaces, so they part the cells only where nothing else does as well.
    has_both = dialect.delimiter == "\t" and _SPACES_BETWEEN_NAMES.match(head) is not None
    if has_both or (not (score.is_split and score.n_names) and (b" " in head or b"\t" in head)):
        spaced, by_spaces = _weigh(head, " ", keys)
        is_better = by_spaces.n_names > score.n_names or (
            not score.n_names and by_spaces.n_alike > score.n_alike
        )
        is_better = is_better or (has_both and by_spaces > score)
        if is_better and by_spaces.n_alike >= score.n_alike and _has_header(head, spaced, by_spaces, keys):
            return spaced
    return dialect if score.is_split else Dialect(NO_DELIMITER)


def _weigh(head: bytes, delimiter: str, keys: set[str]) -> tuple[Dialect, _Score]:
    """Two tabs in a row, or two spaces, are an empty cell unless the rows come out evener without it."""
    plain = _score(first_rows(head, delimiter), keys)
    if delimiter not in " \t":
        return Dialect(delimiter), plain
    aligned = _score(first_rows(squeeze(head, delimiter), delimiter), keys)
    looks_aligned = 2 * delimiter.encode() in head.partition(b"\n")[0].strip()
    is_from_r = delimiter == " " and b'\\"' in head
    is_aligned = aligned[:3] >= plain[:3] if looks_aligned or is_from_r else aligned[:3] > plain[:3]
    return Dialect(delimiter, is_aligned), aligned if is_aligned else plain


def _has_header(head: bytes, dialect: Dialect, score: _Score, keys: set[str]) -> bool:
    """Whether the names are as many as most rows' cells, or one fewer above rows that have names."""
    rows = [row for row in first_rows(dialect.apply(head), dialect.delimiter) if extent(row)]
    header = next((row for row in rows if count_names(row, keys) == score.n_names), ())
    may_lack_one = score.n_names > 0 or head.startswith((b'"', b" "))
    return (
        3 * score.n_alike >= 2 * len(rows)
        and len(header) > 1
        and 0 <= score.width - len(header) <= may_lack_one
    )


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
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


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


def _score(rows: Sequence[Row], wanted: set[str]) -> _Score:
    n_names, is_split = 0, False
    for row in rows if wanted else ():
        n_names, is_split = max((n_names, is_split), (count_names(row, wanted), len(row) > 1))
        if is_split and n_names == len(wanted):
            break
    widths = [len(row) for row in rows if extent(row)]
    split = Counter(width for width in widths if width > 1)
    width, n_alike = split.most_common(1)[0] if split else (0, 0)
    return _Score(n_names, is_split if n_names else 3 * split.total() >= len(widths) > 0, n_alike, width)
