"""A flag for each of the engine's options, so that a new option needs no code here."""

import json
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from engine import ReadOptions
from engine.errors import OptionError

_PLACEHOLDERS = {"integer": "N", "number": "X", "object": "JSON"}


def add_fields(parser: ArgumentParser, schema: type[BaseModel]) -> None:
    own, reading = parser.add_argument_group("fields"), parser.add_argument_group("reading the table")
    for name, field in schema.model_json_schema()["properties"].items():
        group = reading if name in ReadOptions.model_fields else own
        group.add_argument(f"--{name.replace('_', '-')}", default=SUPPRESS, **_flag(field))


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON in place of the summary.")


def add_threads(parser: ArgumentParser) -> None:
    parser.add_argument("--threads", type=_count, metavar="N", help="By default one for each core.")


def given_fields(arguments: Namespace, schema: type[BaseModel]) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name in schema.model_fields}


def refuse_overwriting(output: Path | None, *inputs: Path | None) -> None:
    if output and output.is_file() and any(path and output.samefile(path) for path in inputs):
        raise OptionError(f"The output would replace {output}, which is an input. Choose another name.")


def _flag(field: dict[str, Any]) -> dict[str, Any]:
    """Values stay text, which pydantic reads as it does a query's."""
    choices = [choice for choice in field.get("anyOf", [field]) if choice.get("type") != "null"]
    kinds, default = [choice.get("type") for choice in choices], field.get("default")
    text = field.get("description", "").replace("%", "%%")
    if default not in (None, [], {}):
        text += f" Default: {str(default).lower()}."
    if kinds == ["boolean"]:
        return {"action": BooleanOptionalAction, "help": text}
    if kinds == ["array"]:
        return {"action": "append", "metavar": "VALUE", "help": f"{text} Repeat it for several."}
    names = choices[0].get("enum") if len(choices) == 1 else None
    placeholder = (
        "|".join(map(str, names))
        if names
        else _PLACEHOLDERS.get(kinds[0] if len(kinds) == 1 else "", "VALUE")
    )
    return {"type": _map_or_text if "object" in kinds else str, "metavar": placeholder, "help": text}


def _map_or_text(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith("{") else text
    except ValueError as error:
        raise ArgumentTypeError(f"this is not JSON: {error}") from None


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("this must be a whole number, at least 1")
    return int(text)
