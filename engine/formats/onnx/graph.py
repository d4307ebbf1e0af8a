"""Builds an ONNX graph a node at a time, in float64."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# The first with TreeEnsemble, which has float64 thresholds and sets of categories.
_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
_ML_OPERATORS = ("TreeEnsemble", "LabelEncoder")
ROWS = "rows"


class Graph:
    """A value is known by its name."""

    def __init__(self) -> None:
        self.model = helper.make_model_gen_version(
            helper.make_graph([], "weald", [], []), opset_imports=_OPSETS, producer_name="weald"
        )
        self._graph = self.model.graph
        self._taken: set[str] = set()

    def input(self, name: str, element: int, width: int) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, element, [ROWS, width]))
        self._taken.add(name)
        return name

    def output(self, name: str, value: str, element: int, *width: int) -> None:
        name = self._free(name)
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, element, [ROWS, *width]))

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is not a name is a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        result = self._free(f"{operator}_{len(self._graph.node)}")
        domain = "ai.onnx.ml" if operator in _ML_OPERATORS else ""
        self._graph.node.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def _constant(self, values: Any) -> str:
        name = self._free(f"constant_{len(self._graph.initializer)}")
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def _free(self, name: str) -> str:
        """An input has its column's name, which may be any."""
        while name in self._taken:
            name += "_"
        return name


def tensor(values: Any, dtype: Any = np.float64) -> onnx.TensorProto:
    return numpy_helper.from_array(np.asarray(values, dtype))
