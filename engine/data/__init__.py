"""Gives a table's cells their meaning, and turns them into the engine's matrix."""

from engine.data.dataset import Dataset
from engine.data.encoder import Encoder
from engine.data.matching import Encoded
from engine.data.preparation import prepare
from engine.data.schema import Column, Feature, Schema, Target
from engine.data.tables.read_options import ReadOptions
from engine.data.tables.table import Table

__all__ = [
    "Column",
    "Dataset",
    "Encoded",
    "Encoder",
    "Feature",
    "ReadOptions",
    "Schema",
    "Table",
    "Target",
    "prepare",
]
