"""How each server is started, and how rows are written for it."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from benchmarks.contenders import ScikitLearn
from benchmarks.datasets import Split
from benchmarks.runtimes import to_onnx
from benchmarks.serving.load import Request, on_core
from tests.processes import Server, free_port, serving, weald

_JSON = {"Content-Type": "application/json"}
_INFER = "/v2/models/forest/infer"


class Contender(NamedTuple):
    server: Server
    formats: dict[str, Callable[[np.ndarray], Request]]


def frame_of(rows: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(rows, [f"x{index}" for index in range(rows.shape[1])], orient="row").fill_nan(None)


def as_parquet(features: np.ndarray, labels: np.ndarray) -> bytes:
    file = io.BytesIO()
    frame_of(features).with_columns(y=labels).write_parquet(file)
    return file.getvalue()


@contextmanager
def weald_contender(split: Split, folder: Path) -> Iterator[Contender]:
    """On its default settings, with metrics and the request log on."""
    fields = {"name": "forest", "target": "y", "task": split.task, "categorical": split.categorical_names}
    with weald(folder, on_core(0)) as server:
        table = as_parquet(split.train_features, split.train_labels)
        server.http.post("/train", params=fields, content=table).raise_for_status()
        formats = {
            "JSON": partial(_json_rows, model="forest"),
            "CSV": _csv,
            "binary": partial(_binary, split.task),
        }
        yield Contender(server, formats)


@contextmanager
def lean_contender(split: Split, folder: Path) -> Iterator[Contender]:
    """With scikit-learn's forest, and without all that uvicorn can leave out."""
    file, port = folder / "forest.onnx", free_port()
    file.write_bytes(to_onnx(ScikitLearn(split).fit(split.train_features, split.train_labels, 0)))
    command = [*on_core(0), sys.executable, "-m", "uvicorn", "benchmarks.serving.lean_server:app"]
    command += [f"--port={port}", "--loop=uvloop", "--http=httptools", "--ws=none", "--lifespan=off"]
    command += ["--no-access-log", "--no-proxy-headers", "--no-server-header", "--no-date-header"]
    with serving(command, port, folder, {"ONNX_MODEL": str(file)}) as server:
        yield Contender(server, {"JSON": _json_rows})


def _json_rows(rows: np.ndarray, **fields: str) -> Request:
    body = msgspec.json.encode({**fields, "rows": rows.tolist()})  # NaN becomes null
    return Request("/predict", _JSON, body)


def _csv(rows: np.ndarray) -> Request:
    return Request("/predict?model=forest", {"Content-Type": "text/csv"}, frame_of(rows).write_csv().encode())


def _binary(task: str, rows: np.ndarray) -> Request:
    tensor = {
        "name": "input",
        "shape": rows.shape,
        "datatype": "FP64",
        "parameters": {"binary_data_size": rows.nbytes},
    }
    outputs = [{"name": "predict"}] + [{"name": "predict_proba"}] * (task == "classification")
    header = msgspec.json.encode(
        {"inputs": [tensor], "outputs": outputs, "parameters": {"binary_data_output": True}}
    )
    return Request(_INFER, {"Inference-Header-Content-Length": str(len(header))}, header + rows.tobytes())
