"""Decides what the columns of a training table are."""

from engine.data.infer.columns import Learnt, Told, is_mistyped_numbers, learn_column, ranged_column
from engine.data.infer.identifiers import is_identifier, names_an_identifier
from engine.data.infer.notation import find_notation, find_unit

__all__ = [
    "Learnt",
    "Told",
    "find_notation",
    "find_unit",
    "is_identifier",
    "is_mistyped_numbers",
    "learn_column",
    "names_an_identifier",
    "ranged_column",
]
