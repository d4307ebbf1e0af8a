"""Tensors to and from numpy arrays. Text, and anything else that numpy would change, stays Python objects."""

import math
import struct
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from app.api.v2.schemas import Datatype, Tensor
from app.errors import RequestError

_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_LENGTH = struct.Struct("<I")  # comes before each element of a binary BYTES tensor


def read_tensors(tensors: list[Tensor], binary: memoryview) -> dict[str, np.ndarray]:
    arrays = {}
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if tensor.name in arrays:
            raise _fault(tensor, "is sent twice")
        if size is not None and size > len(binary):
            raise _fault(tensor, f"should have {size:,} bytes, but only {len(binary):,} follow the JSON")
        values = _from_json(tensor) if size is None else _from_binary(tensor, binary[:size])
        arrays[tensor.name], binary = _shaped(tensor, values), binary[size or 0 :]
    if len(binary):
        raise RequestError(f"{len(binary):,} bytes of the body belong to no tensor.")
    return arrays


def to_binary(values: Any, datatype: Datatype) -> bytes:
    if datatype == "BYTES":
        return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, values))
    return np.asarray(values, _DTYPES[datatype]).tobytes()


def _from_json(tensor: Tensor) -> np.ndarray:
    cells = tensor.data
    if cells is None:
        raise _fault(tensor, "has neither 'data' nor the parameter 'binary_data_size'")
    if cells and all(type(row) is list and len(row) == tensor.shape[-1] for row in cells):
        cells = list(chain.from_iterable(cells))
    dtype = np.float64 if {float} == set(map(type, cells)) else object
    return np.fromiter(cells, dtype, len(cells))


def _from_binary(tensor: Tensor, content: memoryview) -> np.ndarray:
    try:
        if tensor.datatype == "BYTES":
            return np.fromiter(_texts(content), object)
        return np.frombuffer(content, _DTYPES[tensor.datatype])
    except ValueError, struct.error:
        raise _fault(tensor, f"does not hold whole {tensor.datatype} values; text must be UTF-8") from None


def _texts(content: memoryview) -> Iterator[str]:
    end = 0
    while end < len(content):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(content, end)[0]
        if end > len(content):
            raise ValueError("cut short")
        yield str(content[start:end], "utf-8")


def _shaped(tensor: Tensor, values: np.ndarray) -> np.ndarray:
    if len(values) != math.prod(tensor.shape):
        raise _fault(tensor, f"has the shape {tensor.shape}, but {len(values):,} values")
    if not len(values):
        raise _fault(tensor, "is empty")
    return values.reshape(tensor.shape)


def _fault(tensor: Tensor, what: str) -> RequestError:
    return RequestError(f"The tensor {tensor.name!r:.80} {what}.")
