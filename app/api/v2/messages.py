"""A request's tensors as a model's rows, and the model's answer as tensors."""

import json
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from starlette.responses import Response

from app.api.v2.schemas import Datatype, InferenceRequest, ModelMetadata, OutputName, TensorMetadata
from app.api.v2.tensors import read_tensors, to_binary
from app.errors import RequestError
from app.http.body import decompressed, read_document
from app.http.request import RawRequest
from app.http.responses import JsonReply, stretches_of
from app.http.streaming import Blocks, json_pieces, streamed
from app.store.registry import Stored
from engine import Encoded, Encoder, Schema
from engine.results import Answer

_JSON_LENGTH = "inference-header-content-length"
_BYTES_PER_NUMBER, _BYTES_PER_OBJECT = 24, 150
_FEW_CELLS = 2_000  # up to here, categories are looked up faster by row than by column


def read_inference(raw: RawRequest, body: bytes) -> tuple[InferenceRequest, memoryview]:
    """The request, and the bytes of its binary tensors."""
    body = decompressed(raw, body)
    length = _json_length(raw.header(_JSON_LENGTH.encode()), len(body))
    request = read_document(raw, body[:length], InferenceRequest)
    return request, memoryview(body)[length:]


def tensor_bytes(request: InferenceRequest, n_binary_bytes: int) -> int:
    """The memory that encoding takes: little for one matrix of numbers, and else an object for each cell."""
    [first, *others] = request.inputs
    sizes = [
        len(tensor.data) if tensor.data else min(math.prod(tensor.shape), n_binary_bytes)
        for tensor in request.inputs
    ]
    is_matrix = not others and first.datatype != "BYTES" and first.shape[1:] > [1]
    return n_binary_bytes + sum(sizes) * (_BYTES_PER_NUMBER if is_matrix else _BYTES_PER_OBJECT)


def encode_inputs(encoder: Encoder, request: InferenceRequest, binary: memoryview) -> Encoded:
    schema = encoder.schema
    tensors = read_tensors(request.inputs, binary)
    if len(tensors) == 1:
        [(name, tensor)] = tensors.items()
        if tensor.ndim == 2 and tensor.shape[1] > 1:
            return _encode_matrix(encoder, tensor)
        if all(name != column.name for column in schema.columns):
            return _encode_matrix(
                encoder, tensor.reshape(-1, 1) if len(schema.columns) == 1 else np.atleast_2d(tensor)
            )
    return encoder.encode_rows(_rows_of_columns(tensors), list(tensors))


def inference_response(stored: Stored, request: InferenceRequest, answer: Answer) -> Response:
    outputs, binaries, stretches = [], [], stretches_of(answer)
    for name, is_binary in _wanted_outputs(request):
        output, take = _output(stored.model.schema, name, answer)
        if is_binary:
            # Made twice, since its size comes first and it is not to be held whole.
            binaries.append(partial(_binary_pieces, take, output["datatype"], stretches))
            output["parameters"] = {"binary_data_size": sum(map(len, binaries[-1]()))}
        else:
            output["data"] = take(stretches[0]) if len(stretches) == 1 else Blocks(take, stretches)
        outputs.append(output)
    content = _envelope(stored, request, answer) | {"outputs": outputs}
    if not binaries:
        return (
            JsonReply(content) if len(stretches) == 1 else streamed(json_pieces(content), "application/json")
        )
    headers = {_JSON_LENGTH: str(sum(map(len, json_pieces(content))))}
    pieces = chain(json_pieces(content), *(binary() for binary in binaries))
    if len(stretches) == 1:
        return Response(b"".join(pieces), headers=headers, media_type="application/octet-stream")
    return streamed(pieces, "application/octet-stream", headers)


def describe(stored: Stored, versions: list[int]) -> ModelMetadata:
    schema = stored.model.schema
    inputs = [
        TensorMetadata(name=column.name, datatype="FP64" if column.type == "numeric" else "BYTES", shape=[-1])
        for column in schema.columns
    ]
    outputs = [TensorMetadata(name="predict", datatype=_label_datatype(schema), shape=[-1, 1])]
    if schema.target.classes:
        outputs.append(
            TensorMetadata(name="predict_proba", datatype="FP64", shape=[-1, len(schema.target.classes)])
        )
    return ModelMetadata(
        name=stored.version.name, versions=list(map(str, versions)), inputs=inputs, outputs=outputs
    )


def _json_length(header: str, body_length: int) -> int:
    if not header:
        return body_length
    if not (header.isdecimal() and len(header) < 20 and int(header) <= body_length):
        raise RequestError(f"The header {_JSON_LENGTH} must be a number of bytes within the body.")
    return int(header)


def _encode_matrix(encoder: Encoder, matrix: np.ndarray) -> Encoded:
    are_few_with_codes = matrix.size <= _FEW_CELLS and any(
        column.categories for column in encoder.schema.columns
    )
    if matrix.dtype == object or are_few_with_codes:
        return encoder.encode_rows(matrix.tolist())
    return encoder.encode_array(matrix)


def _rows_of_columns(tensors: dict[str, np.ndarray]) -> list[list[Any]]:
    n_rows = len(next(iter(tensors.values())))
    for name, tensor in tensors.items():
        if tensor.shape not in ((n_rows,), (n_rows, 1)):
            raise RequestError(
                f"With one tensor for each column, all need the shape [{n_rows}] or [{n_rows}, 1], "
                f"but {name!r:.80} has {list(tensor.shape)}."
            )
    return list(map(list, zip(*(tensor.ravel().tolist() for tensor in tensors.values()), strict=True)))


def _wanted_outputs(request: InferenceRequest) -> list[tuple[OutputName, bool]]:
    """Each output's name, and whether it is wanted in binary."""
    by_default = bool(request.parameters and request.parameters.binary_data_output)
    wanted = []
    for output in request.outputs or []:
        is_binary = output.parameters.binary_data if output.parameters else None
        wanted.append((output.name, by_default if is_binary is None else is_binary))
    return wanted or [("predict", by_default)]


def _output(
    schema: Schema, name: OutputName, answer: Answer
) -> tuple[dict[str, Any], Callable[[slice], Any]]:
    """The tensor without its data, and a function that gives the data of some rows."""
    labels, shares = answer.predictions, answer.probabilities
    if name == "predict":
        datatype = _label_datatype(schema)
        take = partial(_as_text, labels) if datatype == "BYTES" else labels.__getitem__
        return {"name": name, "datatype": datatype, "shape": [len(labels), 1]}, take
    if shares is None:
        raise RequestError("A regression model has no output 'predict_proba'. Ask for 'predict'.")
    return {"name": name, "datatype": "FP64", "shape": shares.shape}, lambda rows: shares[rows].ravel()


def _as_text(labels: list[Any], rows: slice) -> list[str]:
    return [label if isinstance(label, str) else json.dumps(label) for label in labels[rows]]


def _binary_pieces(
    take: Callable[[slice], Any], datatype: Datatype, stretches: list[slice]
) -> Iterator[bytes]:
    return (to_binary(take(rows), datatype) for rows in stretches)


def _label_datatype(schema: Schema) -> Datatype:
    classes = schema.target.classes or [0.0]
    types = set(map(type, classes))
    if types == {bool}:
        return "BOOL"
    if types == {int}:
        return "INT64" if all(-(2**63) <= int(label) < 2**63 for label in classes) else "BYTES"
    return "FP64" if types <= {int, float} else "BYTES"


def _envelope(stored: Stored, request: InferenceRequest, answer: Answer) -> dict[str, Any]:
    envelope: dict[str, Any] = {
        "model_name": stored.version.name,
        "model_version": str(stored.version.number),
    }
    if request.id is not None:
        envelope["id"] = request.id
    if answer.warnings:
        envelope["parameters"] = {"warnings": " ".join(answer.warnings)}
    return envelope
