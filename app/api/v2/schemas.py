"""The protocol's messages. Fields that it defines and Weald has no use for are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, SkipValidation

from engine.results import optional

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64",
    "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]  # fmt: skip
Size = Annotated[int, Field(ge=0, lt=2**40)]
OutputName = Literal["predict", "predict_proba"]


class TensorParameters(BaseModel):
    binary_data_size: Size | None = optional("The tensor's bytes follow the JSON, in place of `data`.")


class Tensor(BaseModel):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    datatype: Datatype
    parameters: TensorParameters | None = optional("Of the binary extension.")
    data: list[SkipValidation[Any]] | None = optional("Flat in row-major order, or nested.")


class OutputParameters(BaseModel):
    binary_data: bool | None = None


class RequestedOutput(BaseModel):
    name: OutputName
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    binary_data_output: bool = False


class InferenceRequest(BaseModel):
    id: str | None = Field(default=None, max_length=1_000)
    parameters: RequestParameters | None = None
    inputs: list[Tensor] = Field(
        min_length=1,
        fail_fast=True,
        description="One [rows, columns] tensor in training's order, or one named after each column.",
    )
    outputs: list[RequestedOutput] | None = Field(
        default=None, max_length=2, description="By default `predict`."
    )


class ResponseParameters(BaseModel):
    warnings: str


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = optional("The request's own.")
    parameters: ResponseParameters | None = optional("Only if there are warnings.")
    outputs: list[Tensor]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "weald"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(BaseModel):
    name: str = "weald"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class Live(BaseModel):
    live: bool = True


class Ready(BaseModel):
    ready: bool = True


class ModelReady(Ready):
    name: str
