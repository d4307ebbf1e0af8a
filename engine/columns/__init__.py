"""Gives a table's cells their meaning, and turns them into the engine's matrix."""

from engine.columns.cells import Cells
from engine.columns.description import Column, Feature, Target
from engine.columns.encoding import Encoded
from engine.columns.options import ReadOptions
from engine.columns.schema import Dataset, Schema
from engine.columns.table import Table
from engine.columns.training import prepare

__all__ = [
    "Cells",
    "Column",
    "Dataset",
    "Encoded",
    "Feature",
    "ReadOptions",
    "Schema",
    "Table",
    "Target",
    "prepare",
]
