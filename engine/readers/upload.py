"""Tells a body's format by its content, and hands it to that format's reader."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from engine.data import Encoded, Encoder, ReadOptions, Table
from engine.errors import DataError
from engine.limits import Limits
from engine.readers.columnar import read_arrow_file, read_arrow_stream, read_parquet
from engine.readers.compression import decompress
from engine.readers.csv.plain import encode_plain_text
from engine.readers.csv.reader import read_delimited
from engine.readers.guards.sizes import check_bytes, check_shape
from engine.readers.json_text import check_size, only_finite, parse_cells, parse_json, parse_lines, parse_rows
from engine.readers.number_rows import read_number_rows
from engine.readers.text import to_utf8
from engine.readers.workbook import read_workbook

Reader = Callable[[bytes, ReadOptions, Sequence[str], Limits], Table]

_READERS: dict[bytes, Reader] = {
    b"PAR1\x15": read_parquet,
    b"ARROW1\x00": read_arrow_file,
    b"\xff\xff\xff\xff": read_arrow_stream,
    b"PK\x03\x04": read_workbook,
}
_GZIP = b"\x1f\x8b"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
# A CSV header may start with a bracket too, as in "[id],mass".
_JSON_START = re.compile(rb'\s*(?:\{\s*["\'}]|\[\s*(?:[\[\]{"]|[-\d.]+\s*,))')
_LINE_BEFORE_VALUE = re.compile(rb"\s*+([^\r\n]*+)\s*+[\[{]")
_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE)
_LINES = re.compile(r"ndjson|jsonl|json-?lines", re.IGNORECASE)
_ENVELOPE_KEYS = {"rows", "target", "labels", "model"}
_split_envelope = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Upload:
    """A file. Its table is read only once the options for reading it are known."""

    columns: Any = None

    def __init__(self, body: bytes, reader: Reader, limits: Limits) -> None:
        self.fields: dict[str, Any] = {}
        self._body, self._reader, self._limits = body, reader, limits

    def table(self, options: ReadOptions, wanted: Sequence[str]) -> Table:
        """`wanted` are names that mark the header row: the target, or a model's columns."""
        return self._reader(self._body, options, wanted, self._limits)

    def encode(self, encoder: Encoder, options: ReadOptions) -> Encoded:
        """The rows as a model's matrix, by the quickest way that this format has."""
        quick = encode_plain_text(self._body, encoder, options, self._limits)
        return quick or encoder.encode(self.table(options, encoder.schema.names))


class JsonUpload(Upload):
    """`rows` may still be bytes, which a model's fast path decodes straight into its matrix."""

    def __init__(self, fields: dict[str, Any], rows: Any, limits: Limits) -> None:
        self.columns = fields.pop("columns", None)
        self.fields, self._rows, self._limits = fields, rows, limits

    @property
    def rows(self) -> Any:
        if type(self._rows) is msgspec.Raw:
            self._rows = parse_rows(bytes(self._rows), self._limits)
        return self._rows

    def table(self, options: ReadOptions, wanted: Sequence[str]) -> Table:
        table = Table.from_rows(self._require_rows(), self.columns, options)
        check_shape(table.n_rows, len(table.names), self._limits)
        return table

    def encode(self, encoder: Encoder, options: ReadOptions) -> Encoded:
        if type(self._rows) is msgspec.Raw and (
            encoded := encoder.encode_json(self._rows, self.columns, options)
        ):
            return encoded
        return encoder.encode_rows(self._require_rows(), self.columns, options)

    def _require_rows(self) -> Any:
        if self.rows is None:
            raise DataError("The JSON has no `rows`: a list of objects, or of arrays that `columns` names.")
        return self.rows


class NumberUpload(JsonUpload):
    """Rows that are already an array. A model that needs more than numbers has them parsed after all."""

    def __init__(self, fields: dict[str, Any], array: Any, body: bytes, limits: Limits) -> None:
        super().__init__(fields, None, limits)
        self._array, self._body = array, body

    @property
    def rows(self) -> Any:
        self._find_rows()
        return super().rows

    def encode(self, encoder: Encoder, options: ReadOptions) -> Encoded:
        if encoder.takes_numbers(self.columns, options) and self._array.shape[1] == len(encoder.schema.names):
            return encoder.encode_array(self._array)
        self._find_rows()
        return super().encode(encoder, options)

    def _find_rows(self) -> None:
        if self._rows is None:
            self._rows = _split_envelope(self._body)["rows"]


def read_body(body: bytes, *, content_type: str | None, filename: str | None, limits: Limits) -> Upload:
    if body.startswith(b"{") and (envelope := _read_plain_envelope(body, limits)):
        return envelope
    if body.startswith(_GZIP):  # a .gz file, sent as it is
        body = decompress(body, "gzip", limits)
    check_bytes(len(body), limits, "The body")
    for magic, reader in _READERS.items():
        if body.startswith(magic):
            return Upload(body, reader, limits)
    # Byte-order marks and UTF-16's zero bytes are no part of what the text starts with.
    start = body[:4_096].translate(None, b"\x00\xef\xbb\xbf\xfe\xff")
    label = f"{content_type} {filename}".lower()
    _refuse_other_formats(body, start)
    if _JSON_START.match(start) or ("json" in label and start.lstrip().startswith((b"{", b"["))):
        return _read_json(to_utf8(body, None, []), label, limits)
    return Upload(body, read_delimited, limits)


def _read_plain_envelope(body: bytes, limits: Limits) -> Upload | None:
    """Strict JSON with `rows`, which is nearly every request; None for anything else."""
    check_size(body, limits)
    if numbers := read_number_rows(body):
        fields = {name: parse_json(value, limits) for name, value in numbers[0].items()}
        return NumberUpload(fields, numbers[1], body, limits)
    try:
        raw = _split_envelope(body)
    except (ValueError, RecursionError):
        return None
    if (rows := raw.pop("rows", None)) is None or memoryview(rows)[0] != ord("["):
        return None
    return JsonUpload({name: parse_json(bytes(value), limits) for name, value in raw.items()}, rows, limits)


def _read_json(text: bytes, label: str, limits: Limits) -> Upload:
    check_size(text, limits)
    if (line := _LINE_BEFORE_VALUE.match(text)) and line[1].rstrip().endswith((b"}", b"]")):
        return JsonUpload({}, parse_lines(text, limits), limits)
    parsed = parse_cells(text, limits)
    if not isinstance(parsed, dict):
        is_one_row = _LINES.search(label) and parsed and not isinstance(parsed[0], dict | list)
        return JsonUpload({}, [parsed] if is_one_row else parsed, limits)
    if _LINES.search(label) or ("json" not in label and not parsed.keys() & _ENVELOPE_KEYS):
        return JsonUpload({}, [parsed], limits)  # JSON Lines, with one line
    # The pruning set keeps its infinities as `rows` does, for an error that names the cell.
    fields = {name: value if name.endswith("rows") else only_finite(value) for name, value in parsed.items()}
    return JsonUpload(fields, fields.pop("rows", None), limits)


def _refuse_other_formats(body: bytes, start: bytes) -> None:
    if not start.strip() and len(body) <= 4_096:
        raise DataError("The body is empty. Send JSON with `rows`, or a file.")
    if body.startswith(_OLD_OFFICE):
        raise DataError("This is an old .xls workbook, or one with a password. Save it as plain xlsx or CSV.")
    if start.lstrip().startswith((b"//", b"/*", b"```")) and _JSON_START.match(start.partition(b"\n")[2]):
        raise DataError("The JSON has a comment or a code fence in line 1. Remove it.")
    if _MARKUP.match(start):
        raise DataError("This is HTML or XML, not a table. Send CSV, JSON, Parquet, Arrow or xlsx.")
