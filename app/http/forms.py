"""A multipart form, split into its tables and its other fields."""

import sys
from typing import NamedTuple

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header

from app.errors import RequestError

_MAX_PARTS = 10_000


class Part(NamedTuple):
    name: str
    content: bytes
    content_type: str | None
    filename: str | None


def is_multipart(content_type: str) -> bool:
    return content_type[:19].lower() == "multipart/form-data"


def read_parts(body: bytes, content_type: str) -> list[Part]:
    parts: list[Part] = []
    ended = []

    def add(part: Field | File) -> None:
        if len(parts) == _MAX_PARTS:
            raise RequestError(f"The form has more than {_MAX_PARTS:,} parts.")
        parts.append(_as_part(part))

    try:
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        config = {"MAX_MEMORY_FILE_SIZE": sys.maxsize}  # no row is spilled to a temporary file
        parser = FormParser(
            "multipart/form-data", add, add, lambda: ended.append(True), boundary, config=config
        )
        parser.write(body)
    except (FormParserError, ValueError) as error:
        raise RequestError(f"The multipart form cannot be read: {error!s:.200}") from None
    if not ended:
        raise RequestError("The multipart form is cut short: its closing boundary is missing.")
    return parts


def _as_part(part: Field | File) -> Part:
    name = (part.field_name or b"").decode()
    if isinstance(part, Field):
        return Part(name, part.value or b"", part.content_type, None)
    part.file_object.seek(0)
    return Part(
        name, part.file_object.read(), part.content_type, (part.file_name or b"").decode(errors="replace")
    )
