"""Refuses, before training, a schema that a model could not hold."""

from collections.abc import Sequence

from pydantic_core import to_json

from engine.data.schema import Column, Schema
from engine.errors import LimitError

_MOST_FEATURES = 2**16 - 1  # a node names its feature in 16 bits
_MOST_HEADER_BYTES = 90 * 10**6  # of the 100 MB that safetensors allows; the rest is for the scores
_NAMES_ON_CARD = 8  # the most times that a card gives a column's name, or a class


def check_features(columns: Sequence[Column]) -> None:
    if (count := sum(len(column.parts) for column in columns)) > _MOST_FEATURES:
        raise LimitError(
            f"The columns give {count:,} features, but a model holds at most {_MOST_FEATURES:,}. "
            "A date gives three, and a date with a time four. Name some columns in `ignore`."
        )


def check_names(schema: Schema) -> None:
    """The schema and the card both quote names, as JSON within JSON within the file's JSON header."""
    stored, names = (
        len(to_json(to_json(to_json(part).decode()).decode()))
        for part in (schema, [schema.layout, schema.target.classes])
    )
    if (size := 2 * stored + _NAMES_ON_CARD * names) > _MOST_HEADER_BYTES:
        raise LimitError(
            f"The names of the columns, categories and classes may need {size:,} bytes, but a model's file "
            f"holds at most {_MOST_HEADER_BYTES:,}. Shorten them, or name columns of long text in `ignore`."
        )
