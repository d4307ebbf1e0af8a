"""Every kind of request draws on the one budget, and gives back what it drew."""

import csv
import gzip
import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest

import engine
from app.services.budget import Claim
from tests.app.helpers import ASYNC, TINY, as_parquet, ask, job_in, numbers_csv, train_constant

MB = 2**20


def budget_of(client):
    return client.app_state["service"].budget


def take_all(client):
    claim = Claim(budget_of(client))
    assert claim.try_hold("table", claim.most("table") - MB)
    return claim


def train_numbers(client, query="n_trees=3"):
    reply = client.post(f"/train?name=m&target=x3&{query}", content=numbers_csv(300))
    assert reply.status_code == 201, reply.text


def as_zip(frame):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", frame.write_csv())
    return file.getvalue()


def test_while_memory_is_taken_large_requests_get_503_and_small_ones_in_any_format_are_answered(make_client):
    client = make_client(max_wait_seconds=0)
    train_numbers(client)
    row = pl.read_csv(numbers_csv(1))
    workbook = io.BytesIO()
    row.write_excel(workbook)
    claim = take_all(client)

    for small in numbers_csv(1), gzip.compress(numbers_csv(1)), as_parquet(row), workbook.getvalue():
        assert client.post("/predict?model=m", content=small).status_code == 200
    for path in "/predict?model=m", "/train?target=x3", "/preview", "/models/m/evaluate", "/vote":
        refusal = client.post(path, content=numbers_csv(30_000))
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5"), path
    claim.release()
    assert client.post("/predict?model=m", content=numbers_csv(30_000)).status_code == 200
    assert budget_of(client).claimed == 0


@pytest.mark.parametrize(
    "pack", [as_parquet, as_zip, lambda frame: gzip.compress(frame.write_csv().encode())]
)
def test_a_small_file_is_charged_for_what_it_unpacks_to(make_client, pack):
    body = pack(pl.DataFrame(np.ones((200_000, 3)), ["x0", "x1", "x2"]))
    roomy, cramped = make_client(), make_client(max_memory_bytes=30 * MB)
    train_numbers(roomy)

    assert len(body) < 2**16
    assert len(roomy.post("/predict?model=m", content=body).json()["predictions"]) == 200_000
    refusal = cramped.post("/predict?model=m", content=body)
    assert (refusal.status_code, "max_memory_bytes" in refusal.json()["detail"]) == (422, True)


def test_a_refusal_names_the_services_own_limit(make_client):
    client = make_client(max_cells=500_000)
    train_numbers(client)
    body = as_parquet(pl.DataFrame(np.ones((200_000, 3)), ["x0", "x1", "x2"]))

    assert "max_cells is 500,000" in client.post("/predict?model=m", content=body).json()["detail"]


def test_an_answer_that_could_never_fit_is_refused(make_client):
    client = make_client(max_memory_bytes=50 * MB)
    train_numbers(client)
    body = b"x0,x1,x2\n" + b"1,1,1\n" * 60_000

    assert client.post("/predict?model=m", content=body).status_code == 200
    refusal = client.post("/predict?model=m&explain=true", content=body)
    assert (refusal.status_code, "for its answer" in refusal.json()["detail"]) == (422, True)


def test_a_job_waits_for_its_memory(make_client, wait_until):
    client = make_client(max_wait_seconds=0)
    claim = take_all(client)
    table = numbers_csv(5_000)
    location = client.post("/train?target=x3&n_trees=500&min_samples_leaf=1", content=table, headers=ASYNC)
    location = location.headers["Location"]

    wait_until(lambda: budget_of(client)._waiting)
    assert job_in(client, location, "queued", "running")
    claim.release()
    assert wait_until(lambda: job_in(client, location, "succeeded", "failed"))["error"] is None
    wait_until(lambda: budget_of(client).claimed == 0)


def test_a_model_past_the_registrys_limit_leaves_memory_with_its_request(make_client, wait_until):
    client = make_client(max_registry_bytes=1)
    train_constant(client, "m", "x")

    assert ask(client, "m").status_code == 200
    wait_until(lambda: budget_of(client)._models.nbytes == 0)


def test_downloads_check_a_file_once_and_do_not_keep_its_model(client, make_client, penguins, monkeypatch):
    loads, load = [], engine.load_model
    monkeypatch.setattr(engine, "load_model", lambda content: loads.append(1) or load(content))
    restarted = make_client()

    files = {worker.get("/models/penguins/file").content for worker in [client, restarted] * 3}
    assert (len(files), len(loads)) == (1, 1)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda file: {"content": file},
        lambda file: {"files": {"file": file}},
        lambda file: {"content": gzip.compress(file), "headers": {"Content-Encoding": "gzip"}},
    ],
    ids=["body", "form", "gzip"],
)
def test_a_file_larger_than_the_limit_on_bodies_is_restored(make_client, wrap):
    client = make_client(max_body_bytes=10_000)
    train_numbers(client, "n_trees=200")
    file = client.get("/models/m/file").content

    assert len(file) > 100_000
    assert client.post("/models?name=copy", **wrap(file)).status_code == 201
    assert client.get("/models/copy/file").content == file


def test_a_model_that_could_not_be_loaded_is_neither_kept_nor_taken(client, penguins, monkeypatch):
    file = client.get("/models/penguins/file").content
    monkeypatch.setattr(engine, "loading_bytes", lambda _: 2**60)

    assert "could not be loaded" in client.post("/train", json=TINY).json()["detail"]
    assert client.post("/models", content=file).status_code == 413
    assert client.get("/models").json()["total"] == 1


def test_a_streamed_answer_is_the_same_as_its_rows_answered_apart(client):
    train_numbers(client)
    header, *lines = numbers_csv(12_000).splitlines(keepends=True)
    path = "/predict?model=m&explain=true&quantiles=0.1&quantiles=0.9"

    def ask_about(rows, accept):
        return client.post(path, content=b"".join([header, *rows]), headers={"Accept": accept})

    whole, last = ask_about(lines, "application/json"), ask_about(lines[-5:], "application/json")
    assert "Content-Length" not in whole.headers
    for name in "predictions", "quantiles", "explanations":
        assert (len(whole.json()[name]), whole.json()[name][-5:]) == (12_000, last.json()[name])
    whole, last = (
        list(csv.reader(ask_about(rows, "text/csv").text.splitlines())) for rows in (lines, lines[-5:])
    )
    assert (len(whole), whole[0], whole[-5:]) == (12_001, last[0], last[1:])


def test_a_streamed_inference_answer_mixes_json_and_binary_tensors(client):
    client.post("/train", json=TINY | {"name": "m"})
    data = [1.0, 4.0] * 20_000
    inputs = [{"name": "x", "datatype": "FP64", "shape": [len(data)], "data": data}]
    outputs = [{"name": "predict"}, {"name": "predict_proba", "parameters": {"binary_data": True}}]
    reply = client.post("/v2/models/m/infer", json={"inputs": inputs, "outputs": outputs})

    length = int(reply.headers["Inference-Header-Content-Length"])
    labels, shares = json.loads(reply.content[:length])["outputs"]
    expected = client.post("/predict", json={"model": "m", "rows": [[1.0], [4.0]]}).json()
    assert labels["data"] == expected["predictions"] * 20_000
    assert shares["parameters"]["binary_data_size"] == len(reply.content) - length
    assert np.frombuffer(reply.content[length:]).reshape(-1, 2).tolist() == expected["probabilities"] * 20_000
