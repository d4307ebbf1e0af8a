"""A request's table and fields, in whichever way they were sent: as JSON, as a file, or in a form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Generic
from urllib.parse import parse_qsl

from pydantic import BaseModel

from app.errors import RequestError
from app.http.fields import F, from_text, merge, validate
from app.http.forms import Part, is_multipart, read_parts
from app.http.request import RawRequest
from app.services.threads import T, Ts
from engine import Upload, decompress, parse_json, read_body
from engine.limits import Limits

_TABLE_PARTS = ("file", "validation")
_SMALL_BYTES = 2**14
# Parsing JSON holds the GIL, so a thread would let no other request in for the millisecond that this takes.
_QUICK_TO_OPEN_BYTES = 2**19


@dataclass(slots=True)
class Submission(Generic[F]):
    fields: F
    upload: Upload
    validation: Upload | None = None


def read_submission(raw: RawRequest, body: bytes, schema: type[F]) -> Submission[F]:
    content_type = raw.header(b"content-type")
    body = decompressed(raw, body)
    if is_multipart(content_type):
        return _read_form(raw, read_parts(body, content_type), schema)
    upload = read_body(body, content_type=content_type, filename=None, limits=raw.service.settings)
    return Submission(_fields(raw, schema, upload.fields, []), upload)


def read_document(schema: type[F], text: bytes, limits: Limits) -> F:
    """JSON without a table, whatever its Content-Type says."""
    return validate(schema, parse_json(text, limits))


def read_file(raw: RawRequest, body: bytes) -> bytes:
    """The body itself, or the form's part `file`."""
    content_type = raw.header(b"content-type")
    body = decompressed(raw, body)
    return _file_part(read_parts(body, content_type)).content if is_multipart(content_type) else body


async def open_body(
    read: Callable[[RawRequest, bytes, *Ts], T], raw: RawRequest, body: bytes, *arguments: *Ts
) -> T:
    """Call `read`, on a thread unless that would only add to the time."""
    if _is_json_within(_QUICK_TO_OPEN_BYTES, raw, body):
        return read(raw, body, *arguments)
    return await raw.service.compute(read, raw, body, *arguments)


def is_small_json(raw: RawRequest, body: bytes) -> bool:
    return _is_json_within(_SMALL_BYTES, raw, body)


def _is_json_within(size: int, raw: RawRequest, body: bytes) -> bool:
    """Other formats can unpack to any size."""
    return len(body) <= size and body[:1] == b"{" and b"content-encoding" not in raw.headers


def decompressed(raw: RawRequest, body: bytes) -> bytes:
    if b"content-encoding" not in raw.headers:
        return body
    return decompress(body, raw.header(b"content-encoding"), raw.service.settings)


def _read_form(raw: RawRequest, parts: list[Part], schema: type[F]) -> Submission[F]:
    tables = _TABLE_PARTS if "validation_rows" in schema.model_fields else _TABLE_PARTS[:1]
    pairs = [(part.name, _text(part)) for part in parts if part.name not in tables]
    upload = _read_part(raw, _file_part(parts))
    validation = _only_part(parts, "validation")
    fields = _fields(raw, schema, upload.fields, pairs)
    return Submission(fields, upload, _read_part(raw, validation) if validation else None)


def _read_part(raw: RawRequest, part: Part) -> Upload:
    limits = raw.service.settings
    return read_body(part.content, content_type=part.content_type, filename=part.filename, limits=limits)


def _file_part(parts: list[Part]) -> Part:
    part = _only_part(parts, "file")
    if part is None:
        raise RequestError("The form needs a part named 'file', such as curl's -F file=@table.csv.")
    return part


def _only_part(parts: list[Part], name: str) -> Part | None:
    found = [part for part in parts if part.name == name and (part.content or part.filename)]
    if len(found) > 1:
        raise RequestError(f"The form has {len(found)} parts named {name!r}. Send one.")
    return found[0] if found else None


def _text(part: Part) -> str:
    if part.filename:
        raise RequestError(f"The form's part {part.name!r:.80} is a file. Send the table as the part 'file'.")
    return part.content.decode(errors="replace")


def _fields(raw: RawRequest, schema: type[F], typed: dict[str, Any], form: list[tuple[str, str]]) -> F:
    query = raw.scope["query_string"]
    if query or form:
        pairs = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
        typed = merge(from_text(schema, pairs + form), typed)
    if len(typed) == 1 and type(model := typed.get("model")) is str and len(model) < 200:
        return _only_model(schema, model)  # type: ignore[return-value]
    return validate(schema, typed)


@lru_cache(maxsize=1_024)
def _only_model(schema: type[BaseModel], model: str) -> BaseModel:
    """Most predictions send no other field, and validating it takes as long as decoding their row."""
    return validate(schema, {"model": model})
