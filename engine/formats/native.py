"""A model as bytes: safetensors, with the schema and summary as JSON in the header. Loading runs no code.

Kernels check no bounds, so a file is checked in full before any of them sees its arrays.
"""

import copyreg
import json
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from engine.data import Schema
from engine.errors import ModelFileError
from engine.formats import packing
from engine.formats.packing import Arrays, require, take
from engine.formats.reference import pack_reference, unpack_reference
from engine.limits import Limits, check_limit
from engine.models.forest import Forest
from engine.models.model import Model
from engine.options import TrainOptions
from engine.results import Inspection, Summary
from engine.trees.sample import Sample

FORMAT_VERSION = 2  # which adds arrays to format 1, and changes none
_LENGTH_BYTES = 8  # safetensors starts with its header's length
_NARROW_TYPES = (np.uint8, np.uint16, np.int32, np.float32)


class _Layout(NamedTuple):
    pack: Callable[[Any], Arrays]
    unpack: Callable[[Schema, Summary, Arrays], Model]


_LAYOUTS = {
    "random_forest": _Layout(packing.pack_forest, packing.unpack_forest),
    "cart": _Layout(packing.pack_forest, packing.unpack_forest),
    "boosted_forest": _Layout(packing.pack_boosted_forest, packing.unpack_boosted_forest),
    "bagged_loess": _Layout(packing.pack_loess, packing.unpack_loess),
}


class _Header(BaseModel):
    kind: str
    version: int
    crc32: str  # a flipped bit in a threshold would pass every other check
    texts: dict[str, str]


def dump_model(model: Model, inspection: Inspection | None = None) -> bytes:
    """With `inspection`, or else with the one that the model was loaded with."""
    arrays = _LAYOUTS[model.summary.algorithm].pack(model) | pack_reference(model.reference)
    texts = {"schema": model.schema.model_dump_json(), "summary": model.summary.model_dump_json()}
    if inspection := inspection or model.summary.inspection:
        texts["inspection"] = inspection.model_dump_json()
    return _dump("model", {name: _narrow(array) for name, array in arrays.items()}, texts)


def load_model(content: bytes, limits: Limits | None = None) -> Model:
    """With `limits`, also refuses a model that training under them could not have made."""
    arrays, texts = _load("model", content)
    try:
        schema = Schema.model_validate_json(texts.get("schema", ""))
        summary = Summary.model_validate_json(texts.get("summary", ""))
        TrainOptions.model_validate(summary.options)
        if "inspection" in texts:
            summary.inspection = Inspection.model_validate_json(texts["inspection"])
    except ValidationError as error:
        raise ModelFileError(
            f"The model file's header is not sound: {error.errors()[0]['msg']:.200}"
        ) from None
    _check_summary(summary, schema)
    if summary.inspection:
        _check_inspection(summary.inspection, schema)
    if limits is not None:
        check_limit(limits, "max_columns", len(schema.layout), "columns")
        check_limit(limits, "max_classes", len(schema.target.classes or ()), "classes")
        n_trees = max(np.size(arrays.get("roots", ())) - 1, *np.shape(arrays.get("counts", ()))[:1], 1)
        check_limit(limits, "max_trees", n_trees, "trees or curves")
    model = _LAYOUTS[summary.algorithm].unpack(schema, summary, arrays)
    model.reference = unpack_reference(schema, summary, arrays)
    return model


# A model is pickled as its file, which is smaller and is checked on the way back.
for _kind in Model.__subclasses__() + Forest.__subclasses__():
    copyreg.pickle(_kind, lambda model: (load_model, (dump_model(model),)))


def dump_sample(sample: Sample) -> bytes:
    return _dump("sample", sample._asdict(), {})


def load_sample(content: bytes, model: Model) -> Sample:
    arrays, features = _load("sample", content)[0], model.schema.features
    matrix = take(arrays, "matrix", np.float64, (None, len(features)))
    left_out = take(arrays, "left_out", np.uint8, (None, -(-len(matrix) // 8)))
    targets = take(arrays, "targets", np.float64, (len(matrix),))
    require(len(left_out) in (0, model.trees.n_trees if isinstance(model, Forest) else 0), "sampled trees")
    sizes = [(targets, len(model.classes or ()))] + [
        (matrix[:, at], f.n_categories) for at, f in enumerate(features)
    ]
    require(all(((codes >= 0) & (codes < size)).all() for codes, size in sizes if size), "sampled categories")
    shifts = np.empty((len(matrix), 0))
    if "shifts" in arrays:  # which format 1 lacks
        shifts = take(arrays, "shifts", np.float64, (len(matrix), None))
    require(shifts.shape[1] <= len(model.classes or [0]), "sampled shifts")
    return Sample(matrix, targets, left_out, shifts)


def _narrow(array: NDArray[Any]) -> NDArray[Any]:
    """The array in the smallest type that holds all of it exactly."""
    for dtype in _NARROW_TYPES:
        with np.errstate(all="ignore"):
            fits = all((part.astype(dtype) == part).all() for part in (array.ravel()[:1_000], array))
        if fits and np.dtype(dtype).itemsize < array.itemsize:
            return array.astype(dtype)
    return np.ascontiguousarray(array)


def _checksum(arrays: Arrays, texts: dict[str, str]) -> str:
    checksum = zlib.crc32(json.dumps(texts, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode(), checksum)
        checksum = zlib.crc32(arrays[name].ravel().data, checksum)
    return f"{checksum:08x}"


def _dump(kind: str, arrays: Arrays, texts: dict[str, str]) -> bytes:
    header = _Header(kind=kind, version=FORMAT_VERSION, crc32=_checksum(arrays, texts), texts=texts)
    # One entry, since safetensors writes several in an order that changes from run to run.
    return safetensors.numpy.save(arrays, {"weald": header.model_dump_json()})


def _load(kind: str, content: bytes) -> tuple[Arrays, dict[str, str]]:
    try:
        arrays = safetensors.numpy.load(content)
        length = int.from_bytes(content[:_LENGTH_BYTES], "little")
        metadata = json.loads(content[_LENGTH_BYTES : _LENGTH_BYTES + length])["__metadata__"]
        header = _Header.model_validate_json(metadata["weald"])
    except safetensors.SafetensorError, ValueError, KeyError, TypeError, AttributeError:
        raise ModelFileError(f"This is not a Weald {kind} file, or not the whole of one.") from None
    if not 1 <= header.version <= FORMAT_VERSION:
        found = f"The file has format version {header.version}"
        raise ModelFileError(f"{found}, and this release of Weald reads up to {FORMAT_VERSION}.")
    require(header.kind == kind and header.crc32 == _checksum(arrays, header.texts), "checksum")
    return arrays, header.texts


def _check_summary(summary: Summary, schema: Schema) -> None:
    target = schema.target
    require(
        (summary.task, summary.target, summary.classes) == (target.task, target.name, target.classes),
        "target",
    )
    columns = [(column.name, column.type) for column in schema.columns]
    require([(column.name, column.type) for column in summary.columns] == columns, "columns")
    require(summary.importance.keys() == set(schema.names), "importance")
    classes = target.classes or []
    require(summary.options.get("positive") in [None, *classes * (len(classes) == 2)], "positive class")
    for metrics in summary.oob, summary.forward, summary.pruning and summary.pruning.validation:
        if metrics and metrics.n_rows:
            require([own.label for own in metrics.per_class or ()] == classes, "scores")
            require(list(map(len, metrics.confusion_matrix or ())) == [len(classes)] * len(classes), "scores")


def _check_inspection(inspection: Inspection, schema: Schema) -> None:
    columns, width = {column.name: column for column in schema.columns}, len(schema.target.classes or [0])
    require({*(inspection.permutation or ()), *inspection.dependence} <= columns.keys(), "inspected columns")
    for name, curve in inspection.dependence.items():
        require(list(map(len, curve.means)) == [width] * len(curve.grid), "dependence")
        if categories := columns[name].categories:
            require(all(0 <= code < len(categories) for code in curve.grid), "dependence")
