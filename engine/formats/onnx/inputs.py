"""From an ONNX graph's inputs to the matrix that the encoder would have made."""

import numpy as np
from onnx import TensorProto

from engine.data import Column, Schema
from engine.data.parse.categories import written
from engine.data.parse.dates import DAY, weekdays_and_months
from engine.formats.onnx.graph import Graph, tensor

_DAYS_IN_400_YEARS = 146_097  # after which the calendar repeats


def add_inputs(graph: Graph, schema: Schema) -> str:
    """One matrix if all columns are numeric, and otherwise an input for each column."""
    if all(column.type == "numeric" for column in schema.columns):
        return graph.input("input", TensorProto.DOUBLE, len(schema.columns))
    given = [
        graph.input(column.name, TensorProto.STRING if column.categories else TensorProto.DOUBLE, 1)
        for column in schema.columns
    ]
    features = [_features(graph, *pair) for pair in zip(schema.columns, given, strict=True)]
    return graph.apply("Concat", *(feature for own in features for feature in own), axis=1)


def _features(graph: Graph, column: Column, cells: str) -> list[str]:
    if column.categories:
        return [_codes(graph, cells, list(map(written, column.categories)))]
    if len(column.parts) == 1:
        return [cells]
    days = graph.apply("Floor", graph.apply("Div", cells, float(DAY)))
    midnight = graph.apply("Mul", days, float(DAY))
    weekdays, months = weekdays_and_months(np.arange(_DAYS_IN_400_YEARS, dtype=np.float64))
    calendar = [_look_up(graph, days, weekdays[:7]), _look_up(graph, days, months)]
    if column.type == "date":
        return [midnight, *calendar]
    return [cells, *calendar, graph.apply("Sub", cells, midnight)]


def _codes(graph: Graph, cells: str, categories: list[str]) -> str:
    """Looked up as whole numbers, for which every runtime has a LabelEncoder."""
    places = graph.apply(
        "LabelEncoder",
        cells,
        keys_strings=categories,
        values_int64s=range(len(categories)),
        default_tensor=tensor([-1], np.int64),
    )
    return graph.apply("Gather", np.append(np.arange(len(categories)), np.nan), places)


def _look_up(graph: Graph, days: str, cycle: np.typing.NDArray[np.float64]) -> str:
    """The cycle starts with 1970. A missing day stays missing."""
    is_missing = graph.apply("IsNaN", days)
    whole = graph.apply("Cast", graph.apply("Where", is_missing, 0.0, days), to=TensorProto.INT64)
    found = graph.apply("Gather", cycle.astype(np.uint8), graph.apply("Mod", whole, np.int64(len(cycle))))
    return graph.apply("Where", is_missing, days, graph.apply("Cast", found, to=TensorProto.DOUBLE))
