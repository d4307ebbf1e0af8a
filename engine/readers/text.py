"""Bytes in any supported encoding, as UTF-8."""

import codecs

import chardet

from engine.data.wording import quote
from engine.errors import DataError, OptionError

_DETECTED = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_NOT_CHARACTER_SETS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined")


def to_utf8(body: bytes, encoding: str | None, warnings: list[str]) -> bytes:
    codec = choose_codec(body, encoding, warnings)
    # chardet has checked all but a last character that may be cut short, so a large file is not copied.
    if encoding is None and codec in ("utf-8", "utf-8-sig") and body[-1:].isascii():
        return body.removeprefix(codecs.BOM_UTF8)
    try:
        return body.decode(codec).lstrip("\ufeff").encode()
    except UnicodeError, LookupError:
        raise undecodable(codec) from None


def choose_codec(body: bytes, encoding: str | None, warnings: list[str]) -> str:
    codec = _codec(encoding or _detect(body))
    if encoding is None and codec == "cp1252" and not body.isascii():
        warnings.append(
            "The file is not UTF-8, and was read as Windows-1252. If that is wrong, set `encoding`."
        )
    return codec


def undecodable(codec: str) -> DataError:
    return DataError(f"The file is not valid {codec} text. Set `encoding`, or save it as UTF-8.")


def _detect(body: bytes) -> str:
    if body.isascii() and b"\x00" not in body[:4_096]:  # UTF-16 has zero bytes
        return "utf-8"
    found = chardet.detect(body, max_bytes=len(body), include_encodings=_DETECTED)["encoding"]
    if found is None:
        raise DataError(
            "The body is binary, and not Parquet, Arrow or a workbook. If it is text, set `encoding`."
        )
    return found


def _codec(name: str) -> str:
    try:
        if (codec := codecs.lookup(name).name) not in _NOT_CHARACTER_SETS:
            return codec
    except LookupError, ValueError:
        pass
    raise OptionError(f"`encoding` {quote(name)} is unknown. Examples are utf-8, cp1251 and shift_jis.")
