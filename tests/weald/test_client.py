import inspect
import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import pytest

import weald
from tests.app.helpers import long_training
from tests.processes import ROOT
from tests.processes import weald as serve

KEY = "a-key-of-sixteen-letters"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("server"), api_key=KEY) as running:
        running.http.headers["Authorization"] = f"Bearer {KEY}"
        yield running


@pytest.fixture(scope="module")
def client(server, model):
    with weald.Client(server.url, KEY, trust_env=False) as client:
        client.push(model, "pushed")
        yield client


def test_a_pushed_model_answers_and_explains_itself_as_at_home(client, model, frame, path):
    for table in frame.to_pandas(), path, frame.to_dicts(), frame.drop("species").to_numpy():
        assert client.predict("pushed", table).probabilities == model.predict_proba(frame).tolist()
    assert client.importance("pushed").model_dump() == model.importance().model_dump()
    assert client.dependence("pushed", "sex").probabilities == model.dependence("sex").probabilities
    assert client.evaluate("pushed", frame).accuracy == model.evaluate(frame).accuracy


def unsigned(model):
    """Its file, less the table's checksum, which a table in memory does not have."""
    model.card.data = None
    return model.to_bytes()


def test_training_there_gives_the_model_of_training_here(client, frame):
    table = frame.to_pandas().assign(day=pd.date_range("2024-01-01", periods=len(frame)))
    fields = {
        "target": "species",
        "n_trees": 10,
        "max_features": 1.0,
        "ignore": ["year"],
        "class_weight": {"Adelie": 2},
    }
    card, here = client.train(table, name="there", **fields), weald.train(table, **fields)

    assert card.id == "there@1"
    assert unsigned(client.pull("there")) == unsigned(here)


def test_an_array_is_matched_by_position(client, frame):
    numbers = frame.select("bill_length_mm", "body_mass_g")
    array, labels = numbers.to_numpy(), frame["species"].to_numpy()
    named, plain = (client.train(table, labels, n_trees=5).id for table in (numbers, array))

    assert client.predict(named, array).predictions == client.predict(named, numbers).predictions
    assert unsigned(client.pull(plain)) == unsigned(weald.train(array, labels, n_trees=5))


def test_kept_ids_survive_the_wire(client, frame):
    table = frame[:2].to_pandas().assign(id=["007", "008"], mixed=[1, "x"])

    assert client.predict("pushed", table.drop(columns="mixed"), keep=["id"]).kept == [
        {"id": "007"},
        {"id": "008"},
    ]
    assert client.predict("pushed", table, keep=["mixed"]).kept == [{"mixed": 1}, {"mixed": "x"}]


def test_versions_are_promoted_listed_and_deleted(client, model):
    ids = [client.push(model, "churn").id for _ in range(2)]

    assert client.promote("churn").model == ids[1]
    assert client.promote("churn", "production", 1).model == ids[0]
    client.delete(ids[1])
    assert [(version.id, version.aliases) for version in client.models("churn")] == [
        ("churn@1", ["production"])
    ]
    assert client.models(limit=1) == client.models()


def test_the_services_message_is_the_exceptions(client, server, frame):
    with pytest.raises(weald.ServiceError, match="no column 'island'") as caught:
        client.predict("pushed", frame.drop("island"))
    assert (caught.value.status, caught.value.errors[0]["column"]) == (422, "island")
    for ask, status in (weald.Client(server.url).models, 401), (lambda: client.card("../health"), 404):
        with pytest.raises(weald.ServiceError) as caught:
            ask()
        assert caught.value.status == status


def test_ctrl_c_cancels_the_job(client, server, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("weald.client.client.progress_bar", interrupt)
    fields = long_training()

    with pytest.raises(KeyboardInterrupt):
        client.train(np.array(fields.pop("rows")), **fields)
    assert server.http.get("/jobs").json()["jobs"][0]["state"] == "cancelled"


@pytest.mark.parametrize(
    ("method", "status", "n_sent"),
    [("predict", 429, 3), ("predict", 503, 3), ("predict", 500, 1), ("train", 429, 3), ("train", 503, 1)],
)
def test_a_request_goes_again_only_where_that_is_safe(frame, method, status, n_sent):
    bodies = []

    def refuse(request):
        bodies.append(request.content)
        return httpx.Response(status, headers={"Retry-After": "0"})

    client = weald.Client(retries=2, transport=httpx.MockTransport(refuse))
    with pytest.raises(weald.ServiceError, match=str(status)):
        client.predict("m", frame) if method == "predict" else client.train(frame, target="species")

    assert [body.count(b"PAR1") for body in bodies] == [2] * n_sent


def test_the_client_and_push_load_no_numba(client, server, model, path, tmp_path):
    model.save(file := tmp_path / "m.weald")
    program = f"""
import os, sys, polars, weald, weald.cli
os.environ["WEALD_URL"], os.environ["WEALD_API_KEY"] = {server.url!r}, {KEY!r}
weald.cli.main(["push", {str(file)!r}, "light"])
weald.Client().predict("light", polars.read_csv({str(path)!r}))
print({{"numba", "engine", "app"}} & sys.modules.keys())
"""

    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True).endswith(
        "light@1.\nset()\n"
    )


def test_editors_can_show_a_signature_that_names_the_unloaded_model():
    assert "Model" in str(inspect.signature(weald.Client.pull))
