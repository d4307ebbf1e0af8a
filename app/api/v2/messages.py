"""A request's tensors as a model's rows, and the model's answer as tensors."""

import json
from typing import Any

import numpy as np
from starlette.responses import Response

from app.api.v2.schemas import Datatype, InferenceRequest, ModelMetadata, OutputName, TensorMetadata
from app.api.v2.tensors import read_tensors, to_binary
from app.errors import RequestError
from app.http.body import decompressed, read_document
from app.http.request import RawRequest
from app.http.responses import JsonReply, encode_json
from app.store.registry import Stored
from engine import Encoded, Encoder, Schema
from engine.results import Answer

_JSON_LENGTH = "inference-header-content-length"
_FEW_CELLS = 2_000  # up to here, categories are looked up faster by row than by column


def read_inference(raw: RawRequest, body: bytes) -> tuple[InferenceRequest, memoryview]:
    """The request, and the bytes of its binary tensors."""
    body = decompressed(raw, body)
    length = _json_length(raw.header(_JSON_LENGTH.encode()), len(body))
    request = read_document(InferenceRequest, body[:length], raw.service.settings)
    return request, memoryview(body)[length:]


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
    outputs, blobs = [], []
    for name, is_binary in _wanted_outputs(request):
        output = _output(stored.model.schema, name, answer)
        if is_binary:
            blobs.append(to_binary(output.pop("data"), output["datatype"]))
            output["parameters"] = {"binary_data_size": len(blobs[-1])}
        outputs.append(output)
    content = _envelope(stored, request, answer) | {"outputs": outputs}
    if not blobs:
        return JsonReply(content)
    header = encode_json(content)
    headers = {_JSON_LENGTH: str(len(header))}
    return Response(b"".join([header, *blobs]), headers=headers, media_type="application/octet-stream")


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


def _output(schema: Schema, name: OutputName, answer: Answer) -> dict[str, Any]:
    if name == "predict":
        datatype, labels = _label_datatype(schema), answer.predictions
        if datatype == "BYTES":
            labels = [label if isinstance(label, str) else json.dumps(label) for label in labels]
        return {"name": name, "datatype": datatype, "shape": [len(labels), 1], "data": labels}
    if answer.probabilities is None:
        raise RequestError("A regression model has no output 'predict_proba'. Ask for 'predict'.")
    return {
        "name": name,
        "datatype": "FP64",
        "shape": answer.probabilities.shape,
        "data": answer.probabilities.ravel(),
    }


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
