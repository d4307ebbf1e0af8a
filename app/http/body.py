"""A request's table and fields, in whichever way they were sent: as JSON, as a file, or in a form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from pydantic import BaseModel

from app.errors import RequestError
from app.http.fields import from_text, merge, validate
from app.http.forms import Part, is_multipart, read_parts
from app.http.request import RawRequest
from app.services.reading import GZIP, ZIP, Reading
from engine import Upload, decompress, parse_json, read_body
from engine.limits import Limits

_TABLE_PARTS = ("file", "validation")
_SMALL_BYTES = 2**14
# Opening this much JSON takes about a millisecond, and a hop to a thread would add a tenth.
_QUICK_TO_OPEN_BYTES = 2**19


@dataclass(slots=True)
class Submission[F: BaseModel]:
    fields: F
    upload: Upload
    content: bytes  # the table as it was sent
    validation: Upload | None = None


async def read_in_turn[T, *Ts](
    read: Callable[[RawRequest, bytes, *Ts], T],
    raw: RawRequest,
    body: bytes,
    *arguments: *Ts,
    is_brief: bool = False,
) -> T:
    """Call `read`, which uses this module's functions, once there is the memory for what they unpack."""
    raw.reading = Reading(raw.service.settings, raw.service.turns, raw.claim)
    return await raw.reading.run(read, raw, body, *arguments, is_brief=is_brief)


async def open_body[T, *Ts](
    read: Callable[[RawRequest, bytes, *Ts], T], raw: RawRequest, body: bytes, *arguments: *Ts
) -> T:
    """The same for a `read` that leaves the rows as they are. Small JSON needs no claim and no thread."""
    is_ready = raw.service.is_ready  # or the event loop might wait for the compiler
    if is_ready and len(body) <= _SMALL_BYTES and body[:1] == b"{" and b"content-encoding" not in raw.headers:
        return read(raw, body, *arguments)
    # The rows of an envelope are only skipped over or read as numbers, but JSON Lines are parsed.
    most = _QUICK_TO_OPEN_BYTES if b'"rows"' in body[:256] else _SMALL_BYTES
    is_brief = is_ready and len(body) <= most and _is_bare(raw, body)
    return await read_in_turn(read, raw, body, *arguments, is_brief=is_brief)


def is_small_text(raw: RawRequest, body: bytes) -> bool:
    """Not JSON, so that opening it costs nothing."""
    return len(body) <= _SMALL_BYTES and body[:1].isalpha() and _is_bare(raw, body) and raw.service.is_ready


def _is_bare(raw: RawRequest, body: bytes) -> bool:
    """Anything else can unpack to any size."""
    is_wrapped = b"content-encoding" in raw.headers or is_multipart(raw.header(b"content-type"))
    return not is_wrapped and not body.startswith((GZIP, ZIP))


def read_submission[F: BaseModel](raw: RawRequest, body: bytes, schema: type[F]) -> Submission[F]:
    content_type = raw.header(b"content-type")
    body = decompressed(raw, body)
    if is_multipart(content_type):
        return _read_form(raw, body, content_type, schema)
    upload = _open_table(raw, "file", body, content_type, None)
    return Submission(_fields(raw, schema, upload.fields, []), upload, body)


def read_document[F: BaseModel](raw: RawRequest, text: bytes, schema: type[F]) -> F:
    """JSON without a table, whatever its Content-Type says."""
    return validate(schema, parse_json(text, _admit(raw, "document", text)))


def unwrap_file(raw: RawRequest, limits: Limits, body: bytes) -> bytes:
    """The body itself, or the form's part `file`."""
    content_type = raw.header(b"content-type")
    body = decompress(body, raw.header(b"content-encoding"), limits)
    return _file_part(read_parts(body, content_type)).content if is_multipart(content_type) else body


def decompressed(raw: RawRequest, body: bytes) -> bytes:
    if raw.reading is None or b"content-encoding" not in raw.headers:
        return body
    return raw.reading.decompress("unpacked body", body, raw.header(b"content-encoding"))


def _admit(raw: RawRequest, name: str, content: bytes) -> Limits:
    return raw.service.settings if raw.reading is None else raw.reading.admit(name, content)


def _open_table(
    raw: RawRequest, name: str, content: bytes, content_type: str | None, filename: str | None
) -> Upload:
    if raw.reading and content.startswith(GZIP):  # unpacked here, since its cost depends on what it holds
        content = raw.reading.decompress(f"unpacked {name}", content, "gzip")
    return read_body(content, content_type=content_type, filename=filename, limits=_admit(raw, name, content))


def _read_form[F: BaseModel](
    raw: RawRequest, body: bytes, content_type: str, schema: type[F]
) -> Submission[F]:
    if raw.reading:
        raw.reading.need("form", 2 * len(body))
    parts = read_parts(body, content_type)
    tables = _TABLE_PARTS if "validation_rows" in schema.model_fields else _TABLE_PARTS[:1]
    pairs = [(part.name, _text(raw, part)) for part in parts if part.name not in tables]
    file = _file_part(parts)
    upload = _open_table(raw, *file)
    validation = _only_part(parts, "validation")
    fields = _fields(raw, schema, upload.fields, pairs)
    return Submission(fields, upload, file.content, _open_table(raw, *validation) if validation else None)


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


def _text(raw: RawRequest, part: Part) -> str:
    if part.filename:
        raise RequestError(f"The form's part {part.name!r:.80} is a file. Send the table as the part 'file'.")
    if len(part.content) > _SMALL_BYTES:  # such as labels, in JSON
        _admit(raw, part.name, part.content)
    return part.content.decode(errors="replace")


def _fields[F: BaseModel](
    raw: RawRequest, schema: type[F], typed: dict[str, Any], form: list[tuple[str, str]]
) -> F:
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
