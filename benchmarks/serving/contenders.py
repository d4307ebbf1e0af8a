"""How each server is started, and how rows are written for it."""

import io
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import msgspec
import numpy as np
import polars as pl

from benchmarks.contenders import ScikitLearn
from benchmarks.datasets import Split
from benchmarks.runtimes import to_onnx
from benchmarks.serving.load import CONNECTIONS, Request, on_core
from tests.processes import ROOT, Server, free_port, serving, weald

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


def peer_forest(split: Split) -> Any:
    return ScikitLearn(split).fit(split.train_features, split.train_labels, 0).set_params(n_jobs=1)


@contextmanager
def weald_contender(split: Split, categorical: list[str], folder: Path) -> Iterator[Contender]:
    """On its default settings, with metrics and the request log on."""
    fields = {"name": "forest", "target": "y", "task": split.task, "categorical": categorical}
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
def onnx_contender(forest: Any, folder: Path) -> Iterator[Contender]:
    file, port = folder / "forest.onnx", free_port()
    file.write_bytes(to_onnx(forest))
    command = [
        *on_core(0),
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.serving.onnx_app:app",
        f"--port={port}",
    ]
    command += ["--no-access-log", "--no-proxy-headers", "--no-server-header"]
    with serving(command, port, folder, {"ONNX_MODEL": str(file)}, ready="/openapi.json") as server:
        yield Contender(server, {"JSON": _json_rows})


@contextmanager
def mlserver_contender(forest: Any, folder: Path, *, batching: bool) -> Iterator[Contender]:
    """Without worker processes, metrics, compression or an access log, each of which only slows it here."""
    environment = Path(subprocess.check_output([ROOT / "scripts" / "install", "mlserver"], text=True).strip())
    folder, port = folder / f"mlserver-{batching}", free_port()
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_port(), "parallel_workers": 0}
    settings |= {"debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    settings |= {"metrics_dir": str(folder / "metrics"), "environments_dir": str(folder / "environments")}
    model = {"name": "forest", "implementation": "mlserver_sklearn.SKLearnModel"}
    model |= {"parameters": {"uri": "./forest.joblib"}}
    model |= {"max_batch_size": CONNECTIONS, "max_batch_time": 0.002} if batching else {}
    folder.mkdir()
    joblib.dump(forest, folder / "forest.joblib")
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    command = [*on_core(0), environment / "bin" / "mlserver", "start", folder]
    # One output only, since it would run the forest once for each.
    output = "predict_proba" if hasattr(forest, "classes_") else "predict"
    with serving(command, port, folder, {}, ready="/v2/models/forest/ready") as server:
        yield Contender(server, {"JSON": partial(_json_tensor, output)})


def _json_rows(rows: np.ndarray, **fields: str) -> Request:
    return Request(
        "/predict", _JSON, msgspec.json.encode({**fields, "rows": rows.tolist()})
    )  # NaN becomes null


def _csv(rows: np.ndarray) -> Request:
    return Request("/predict?model=forest", {"Content-Type": "text/csv"}, frame_of(rows).write_csv().encode())


def _json_tensor(output: str, rows: np.ndarray) -> Request:
    tensor = {"name": "input", "shape": rows.shape, "datatype": "FP32", "data": rows.ravel().tolist()}
    return Request(_INFER, _JSON, msgspec.json.encode({"inputs": [tensor], "outputs": [{"name": output}]}))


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
