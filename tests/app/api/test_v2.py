import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from sklearn.datasets import load_iris
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.app.helpers import PENGUIN
from tests.processes import ROOT

KSERVE_PYTHON = ROOT / ".venv-kserve" / "bin" / "python"
IRIS = load_iris()


@pytest.fixture(scope="module")
def expected(server):
    """What /predict answers for the iris rows."""
    labels = IRIS.target_names[IRIS.target].tolist()
    server.http.post("/train", json={"name": "iris", "rows": IRIS.data.tolist(), "labels": labels})
    return server.http.post("/predict", json={"model": "iris", "rows": IRIS.data.tolist()}).json()


@pytest.fixture
def tritonclient(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        yield client


def tensor(name, array, **options):
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, **options)


def test_tritonclient_on_its_defaults_gets_the_same_predictions(tritonclient, expected):
    labels = tritonclient.infer("iris", [tensor("input", IRIS.data)]).as_numpy("predict")

    assert labels.tolist() == [[label.encode()] for label in expected["predictions"]]


@pytest.mark.parametrize("is_binary", [True, False])
def test_tritonclient_gets_probabilities_from_a_version(tritonclient, expected, is_binary):
    result = tritonclient.infer(
        "iris",
        [tensor("input", IRIS.data, binary_data=is_binary)],
        model_version="1",
        outputs=[triton.InferRequestedOutput(name, is_binary) for name in ("predict", "predict_proba")],
        request_id="7",
        request_compression_algorithm="gzip",
    )

    assert result.as_numpy("predict_proba").tolist() == expected["probabilities"]
    assert result.get_response()["id"] == "7"


def test_tritonclient_sends_the_tensors_that_the_metadata_lists(tritonclient, server, penguins_csv):
    server.http.post("/train?name=mass&target=body_mass_g", content=penguins_csv)
    row = PENGUIN | {"species": "Gentoo", "sex": "male", "bill_depth_mm": float("nan")}
    dtypes = {"FP64": np.float64, "BYTES": object}
    tensors = [
        tensor(column["name"], np.array([row[column["name"]]], dtypes[column["datatype"]]))
        for column in tritonclient.get_model_metadata("mass")["inputs"]
    ]

    expected = server.http.post("/predict", content=json.dumps({"model": "mass", "rows": [row]})).json()
    assert tritonclient.infer("mass", tensors).as_numpy("predict").tolist() == [expected["predictions"]]


def test_tritonclient_reads_health_and_errors(tritonclient, expected):
    assert tritonclient.is_server_live()
    assert tritonclient.is_server_ready()
    assert [tritonclient.is_model_ready(name) for name in ("iris", "absent")] == [True, False]
    assert "binary_tensor_data" in tritonclient.get_server_metadata()["extensions"]
    with pytest.raises(InferenceServerException, match="no model 'absent'"):
        tritonclient.infer("absent", [tensor("input", IRIS.data)])


@pytest.mark.skipif(not KSERVE_PYTHON.exists(), reason="`scripts/install kserve` has not been run")
def test_kserves_client_gets_the_same_predictions(server, expected):
    command = [KSERVE_PYTHON, Path(__file__).with_name("kserve_client.py"), server.url, "iris"]
    printed = subprocess.check_output(command, input=json.dumps(IRIS.data.tolist()), text=True)

    labels = [[label] for label in expected["predictions"]]
    assert json.loads(printed.splitlines()[-1]) == {"health": [True] * 3, "binary": labels, "json": labels}


@pytest.mark.parametrize(
    ("changes", "binary", "named"),
    [
        ({"data": [1, 2, 3]}, b"", "3 values"),
        ({"data": [1, 2, 3, "x"]}, b"", "row 1"),
        ({"data": [1.0, 2.0, 3.0], "shape": [1, 3]}, b"", "3"),
        ({}, b"", "neither"),
        ({"parameters": {"binary_data_size": 32}}, bytes(31), "only 31"),
        ({"parameters": {"binary_data_size": 32}}, bytes(33), "no tensor"),
        ({"parameters": {"binary_data_size": 5}, "datatype": "BYTES"}, b"\xff\xff\xff\xffa", "whole"),
    ],
)
def test_a_bad_tensor_is_refused_in_the_protocols_shape(server, expected, changes, binary, named):
    header = json.dumps({"inputs": [{"name": "in", "shape": [1, 4], "datatype": "FP64"} | changes]}).encode()
    length = {"Inference-Header-Content-Length": str(len(header))}
    reply = server.http.post("/v2/models/iris/infer", content=header + binary, headers=length)

    assert (reply.status_code, reply.headers["Content-Type"]) == (400, "application/json")
    assert named in reply.json()["error"]
