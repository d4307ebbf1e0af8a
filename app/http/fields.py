"""A request's fields, whether they come typed in JSON or as text in a query or a form."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from pydantic import BaseModel, ValidationError

from app.errors import RequestError
from app.http.problems import invalid_fields


def validate[F: BaseModel](schema: type[F], given: Any) -> F:
    try:
        return schema.model_validate(given)
    except ValidationError as error:
        raise invalid_fields(error.errors(include_url=False, include_input=False)) from None


def merge(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    for name in first.keys() & second.keys():
        if first[name] != second[name]:
            raise RequestError(f"The field {name!r:.80} is sent twice, with different values. Send it once.")
    return first | second


def from_text(schema: type[BaseModel], pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """A list repeats its key and a map is JSON. Pydantic reads the numbers and booleans."""
    texts = defaultdict(list)
    for name, text in pairs:
        texts[name].append(text)
    kinds = _json_types(schema)
    fields = {name: _value(name, values, kinds.get(name, set())) for name, values in texts.items()}
    # A form's empty box says nothing, unless the field takes an empty text.
    return {name: value for name, value in fields.items() if value != "" or name in _may_be_empty(schema)}


def _value(name: str, texts: list[str], kinds: set[str]) -> Any:
    if len(texts) == 1 and texts[0].startswith(("[", "{")) and kinds & {"array", "object"}:
        with suppress(msgspec.DecodeError, RecursionError):  # then it is a name that begins with a bracket
            return msgspec.json.decode(texts[0])
    if "array" in kinds:
        return _as_labels(texts) if name.endswith("labels") else texts
    if len(set(texts)) > 1:
        raise RequestError(f"The field {name!r:.80} is sent {len(texts)} times. Send it once.")
    return texts[0]


def _as_labels(texts: list[str]) -> list[Any]:
    """Numbers, if every one is written as JSON writes them, which a code like 01 is not."""
    try:
        return [msgspec.json.decode(text, type=int | float) for text in texts]
    except msgspec.DecodeError:
        return texts


@cache
def _json_types(schema: type[BaseModel]) -> dict[str, set[str]]:
    properties = schema.model_json_schema()["properties"]
    return {
        name: {one.get("type") for one in field.get("anyOf", [field])} for name, field in properties.items()
    }


@cache
def _may_be_empty(schema: type[BaseModel]) -> set[str]:
    return {
        name
        for name, field in schema.model_fields.items()
        if any(getattr(rule, "min_length", None) == 0 for rule in field.metadata)
    }
