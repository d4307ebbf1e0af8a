"""Tells a body's format by its content, and hands it to that format's reader."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from engine.data import Encoded, Encoder, ReadOptions, Table
from engine.data.tables.json_rows import are_names
from engine.data.tables.names import numbered_names
from engine.errors import DataError
from engine.limits import Limits
from engine.readers.columnar import read_arrow_file, read_arrow_stream, read_parquet
from engine.readers.compression import decompress, unzip_table
from engine.readers.csv.plain import encode_plain_text
from engine.readers.csv.reader import read_delimited
from engine.readers.foreign import refuse_foreign
from engine.readers.guards.sizes import check_bytes, check_shape
from engine.readers.json_frames import as_envelope
from engine.readers.json_text import check_size, only_finite, parse_cells, parse_lines
from engine.readers.number_rows import NumberRows, read_number_arrays
from engine.readers.text import to_utf8
from engine.readers.workbook import read_xls, read_xlsx

Reader = Callable[[bytes, ReadOptions, Sequence[str], Limits], Table]

GZIP, PARQUET, _ZIP = b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04"
_READERS: dict[bytes, Reader] = {
    PARQUET: read_parquet,
    b"ARROW1\x00": read_arrow_file,
    b"\xff\xff\xff\xff": read_arrow_stream,
    _ZIP: read_xlsx,
    b"\xd0\xcf\x11\xe0": read_xls,
}
# A CSV header may start with a bracket too, as in "[id],mass".
_JSON_START = re.compile(rb'\s*(?:\{\s*["\'}]|\[\s*(?:[\[\]{"]|[-\d.]+\s*,))')
_LINE_BEFORE_VALUE = re.compile(rb"\s*+([^\r\n]*+)\s*+[\[{]")
_LINES = re.compile(r"ndjson|jsonl|json-?lines", re.IGNORECASE)
_ENVELOPE_KEYS = {"rows", "target", "labels", "model"}
_STAND_IN = b'"%b"' % secrets.token_hex().encode()
_split_envelope = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_text = msgspec.json.Decoder(str).decode


class Upload:
    """A file. Its table is read only once the options for reading it are known."""

    columns: Any = None

    def __init__(self, body: bytes, reader: Reader, limits: Limits) -> None:
        self.fields: dict[str, Any] = {}
        self._body, self._reader, self._limits = body, reader, limits

    def table(self, options: ReadOptions, wanted: Sequence[str]) -> Table:
        """`wanted` are names that mark the header row: the target, or a model's columns."""
        return self._reader(self._body, options, wanted, self._limits)

    def encode(self, encoder: Encoder, options: ReadOptions, keep: Sequence[str] = ()) -> Encoded:
        """The rows as a model's matrix, by the quickest way that this format has."""
        quick = None if keep else self._encode_quickly(encoder, options)
        if quick:
            return quick
        table = self.table(options, encoder.schema.names)
        return (not keep and encoder.try_short_frame(table.frame, options)) or encoder.encode(table, keep)

    def _encode_quickly(self, encoder: Encoder, options: ReadOptions) -> Encoded | None:
        return encode_plain_text(self._body, encoder, options, self._limits)


class JsonUpload(Upload):
    """`rows` are a list, or its JSON, which a model's fast path decodes straight into its matrix."""

    def __init__(self, fields: dict[str, Any], rows: Any, limits: Limits) -> None:
        self.columns = fields.pop("columns", None)
        self.fields, self._rows, self._limits = fields, rows, limits

    def table(self, options: ReadOptions, wanted: Sequence[str]) -> Table:
        if (rows := self._rows) is None:
            raise DataError("The JSON has no `rows`: a list of objects, or of arrays that `columns` names.")
        parsed = parse_cells(bytes(rows), self._limits) if type(rows) is msgspec.Raw else rows
        table = Table.from_rows(parsed, self.columns, options)
        check_shape(table.n_rows, len(table.names), self._limits)
        return table

    def _encode_quickly(self, encoder: Encoder, options: ReadOptions) -> Encoded | None:
        return encoder.try_fast_path(self._rows, self.columns, options)


class _NumbersUpload(JsonUpload):
    """Arrays that are mostly numbers, which need not become Python's objects."""

    def __init__(self, fields: dict[str, Any], rows: msgspec.Raw, limits: Limits, read: NumberRows) -> None:
        super().__init__(fields, rows, limits)
        self._read = read

    def table(self, options: ReadOptions, wanted: Sequence[str]) -> Table:
        numbers, values = self._read.numbers, partial(self._read.values, limits=self._limits)
        n_rows, width = numbers.array.shape
        if self.columns is not None and not (are_names(self.columns) and len(self.columns) == width):
            return super().table(options, wanted)  # which says what is wrong
        check_shape(n_rows, width, self._limits)
        table = Table.from_columns(self.columns or numbered_names(width), n_rows, values, options)
        return replace(table, positional=self.columns is None, numbers=numbers)

    def _encode_quickly(self, encoder: Encoder, options: ReadOptions) -> Encoded | None:
        quick = encoder.try_fast_path(self._read.numbers, self.columns, options)
        return quick or super()._encode_quickly(encoder, options)


def read_body(body: bytes, *, content_type: str | None, filename: str | None, limits: Limits) -> Upload:
    if body.startswith(b"{") and (envelope := _read_plain_envelope(body, limits)):
        return envelope
    if body.startswith(GZIP):  # a .gz file, sent as it is
        body = decompress(body, "gzip", limits)
    check_bytes(len(body), limits, "The body")
    if body.startswith(_ZIP) and (member := unzip_table(body, limits)):
        (body, filename), content_type = member, None
        if body.startswith(_ZIP) and unzip_table(body, limits):
            raise DataError("The zip file holds another zip file. Send the inner one.")
    for magic, reader in _READERS.items():
        if body.startswith(magic):
            return Upload(body, reader, limits)
    start = _start_of_text(body)
    label = f"{content_type} {filename}".lower()
    _refuse_other_formats(body, start)
    if _JSON_START.match(start) or ("json" in label and start.lstrip().startswith((b"{", b"["))):
        fields, rows = _read_json(to_utf8(body, None, []), label, limits)
        return JsonUpload(fields, rows, limits)
    return Upload(body, read_delimited, limits)


def is_delimited(start: bytes) -> bool:
    """Whether a file that begins with these bytes is text of rows and cells."""
    refuse_foreign(start)
    return not start.startswith((GZIP, *_READERS)) and not _JSON_START.match(_start_of_text(start))


def _start_of_text(body: bytes) -> bytes:
    """Byte-order marks and UTF-16's zero bytes are no part of it."""
    return body[:4_096].translate(None, b"\x00\xef\xbb\xbf\xfe\xff")


def _read_plain_envelope(body: bytes, limits: Limits) -> Upload | None:
    """Strict JSON with `rows`, which is nearly every request; None for anything else."""
    check_size(body, limits)
    if (found := read_number_arrays(body, limits)) and (upload := _around_numbers(body, *found, limits)):
        return upload
    try:
        raw = _split_envelope(body)
    except ValueError, RecursionError:
        return None
    if (rows := raw.pop("rows", None)) is None or memoryview(rows)[0] != ord("["):
        return None
    return JsonUpload(_parse_fields(raw, limits), rows, limits)


def _around_numbers(body: bytes, read: NumberRows, place: slice, limits: Limits) -> Upload | None:
    """A stand-in for the rows spares a second pass over them, and shows whether they are the envelope's."""
    try:
        raw = _split_envelope(body[: place.start] + _STAND_IN + body[place.stop :])
    except ValueError, RecursionError:
        return None
    if bytes(raw.pop("rows", b"")) != _STAND_IN:
        return None
    return _NumbersUpload(_parse_fields(raw, limits), msgspec.Raw(memoryview(body)[place]), limits, read)


def _parse_fields(raw: dict[str, Any], limits: Limits) -> dict[str, Any]:
    try:
        if len(raw) == 1 and "model" in raw:  # as in most predictions
            return {"model": _decode_text(raw["model"])}
    except ValueError:
        pass
    return {name: only_finite(parse_cells(bytes(value), limits)) for name, value in raw.items()}


def _read_json(text: bytes, label: str, limits: Limits) -> tuple[dict[str, Any], Any]:
    """The fields and the rows."""
    check_size(text, limits)
    if (line := _LINE_BEFORE_VALUE.match(text)) and line[1].rstrip().endswith((b"}", b"]")):
        return {}, parse_lines(text, limits)
    parsed = parse_cells(text, limits)
    if not isinstance(parsed, dict):
        is_one_row = _LINES.search(label) and parsed and not isinstance(parsed[0], dict | list)
        return {}, [parsed] if is_one_row else parsed
    if envelope := as_envelope(parsed):
        parsed = envelope
    elif _LINES.search(label) or ("json" not in label and not parsed.keys() & _ENVELOPE_KEYS):
        return {}, [parsed]  # JSON Lines, with one line
    # The pruning set keeps its infinities as `rows` does, for an error that names the cell.
    fields = {name: value if name.endswith("rows") else only_finite(value) for name, value in parsed.items()}
    return fields, fields.pop("rows", None)


def _refuse_other_formats(body: bytes, start: bytes) -> None:
    if not start.strip() and len(body) <= 4_096:
        raise DataError("The body is empty. Send JSON with `rows`, or a file.")
    refuse_foreign(body)
    if start.lstrip().startswith((b"//", b"/*", b"```")) and _JSON_START.match(start.partition(b"\n")[2]):
        raise DataError("The JSON has a comment or a code fence in line 1. Remove it.")
