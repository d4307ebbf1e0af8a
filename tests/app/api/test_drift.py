import hashlib
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from app.errors import StorageError
from app.store.traffic import TrafficRecords
from tests.app.helpers import as_parquet, metric
from tests.processes import weald


def customers(n_rows, seed):
    random = np.random.default_rng(seed)
    income, age, noise = random.normal(size=(3, n_rows))
    plan = random.choice(["basic", "plus", "pro"], n_rows)
    churn = np.where(2 * income + age + noise > 0, "yes", "no")
    return pl.DataFrame({"age": age, "income": income, "plan": plan, "churn": churn})


def train(client, query="", name="m"):
    reply = client.post(f"/train?name={name}&target=churn&n_trees=30{query}", content=TRAINING)
    assert reply.status_code == 201, reply.text
    return reply.json()


def predict(client, frame, query=""):
    reply = client.post(f"/predict?model=m{query}", content=as_parquet(frame))
    assert reply.status_code == 200, reply.text
    return reply.json()


def flush(client):
    client.app_state["service"].traffic.flush()


TRAINING, NEW = customers(1_500, 0).write_csv().encode(), customers(600, 1)
NULLED = NEW.with_columns(income=pl.lit(None, pl.Float64))


def test_every_protocol_adds_to_the_counts_and_nothing_else_does(client):
    train(client)
    row = NEW.drop("churn").row(0, named=True)
    tensors = [
        {"name": name, "shape": [1], "datatype": "BYTES" if name == "plan" else "FP64", "data": [value]}
        for name, value in row.items()
    ]
    assert client.get("/models/m/drift").json()["n_rows"] == 0

    client.post("/predict", json={"model": "m", "rows": [row] * 2})
    client.post("/predict?model=m", content=NEW[:4].write_csv(), headers={"Accept": "text/csv"})
    client.post("/v2/models/m/infer", json={"inputs": tensors})
    predict(client, NEW, "&voting=majority")
    for route in "evaluate", "drift":
        assert client.post(f"/models/m/{route}", content=as_parquet(NEW)).json()["n_rows"] == 600

    report = client.get("/models/m/drift").json()
    assert (report["model"], report["n_rows"], report["drifted"]) == ("m@1", 607, [])


def test_traffic_in_pieces_gives_the_report_of_the_whole_table(client):
    train(client)
    table = pl.concat([NULLED, NULLED.with_columns(pl.col("plan").replace("pro", "gold"))])
    for piece in table[:1], *table[1:600].iter_slices(150), table[600:650], table[650:]:
        predict(client, piece)

    traffic = client.get("/models/m/drift").json()
    whole = client.post("/models/m/drift", content=as_parquet(table)).json()
    assert traffic["drifted"] == ["income", "plan"]
    assert (traffic["columns"], traffic["predictions"]) == (whole["columns"], whole["predictions"])
    assert traffic["expected_accuracy"] == pytest.approx(whole["expected_accuracy"])


def test_a_files_blank_rows_are_not_counted_as_rows_without_values(client):
    train(client)
    plain = NEW.write_csv()
    spaced = plain.replace("\n", "\n,,,\n", 2)

    assert client.post("/models/m/drift", content=spaced).json() == (
        client.post("/models/m/drift", content=plain).json()
    )


def test_counts_are_summed_over_workers_and_kept_by_version(make_client):
    first, second = make_client(), make_client()
    train(first)
    predict(first, NEW[:3])
    predict(second, NEW[:4])
    flush(second)
    train(first)

    assert [first.get(f"/models/m@{number}/drift").json()["n_rows"] for number in (1, 2)] == [7, 0]


def test_counts_survive_a_restart(tmp_path):
    with weald(tmp_path) as server:
        train(server.http)
        predict(server.http, NULLED)
        server.process.terminate()
        server.process.wait()
    with weald(tmp_path) as server:
        assert server.http.get("/models/m/drift").json()["drifted"] == ["income"]


def test_counts_wait_while_the_disk_is_full(client, monkeypatch):
    def full(*_):
        raise StorageError("full")

    train(client)
    with monkeypatch.context() as patch:
        patch.setattr(TrafficRecords, "add", full)
        predict(client, NEW[:5])
        assert client.get("/models/m/drift").json()["n_rows"] == 0
    assert client.get("/models/m/drift").json()["n_rows"] == 5


def test_since_narrows_the_traffic(client):
    def n_rows(hours):
        since = (datetime.now(UTC) + timedelta(hours=hours)).isoformat()
        return client.get("/models/m/drift", params={"since": since}).json()["n_rows"]

    train(client)
    predict(client, NEW[:5])

    assert [n_rows(hours) for hours in (-50_000, -100, -1, 1)] == [5, 5, 5, 0]
    for since, status in ("0001-01-01", 200), ("9999-12-31T23:59:59-23:00", 200), ("yesterday", 422):
        assert client.get("/models/m/drift", params={"since": since}).status_code == status


def test_only_a_large_batch_that_has_plainly_drifted_is_warned(client):
    train(client)

    [warning] = predict(client, NULLED)["warnings"]
    assert "drifted from the training rows in 'income'," in warning
    assert predict(client, NEW)["warnings"] == predict(client, NULLED[:20])["warnings"] == []


def test_prometheus_has_the_rows_and_drift_of_a_bounded_number_of_versions(client, monkeypatch):
    monkeypatch.setattr("app.services.traffic.MOST_VERSIONS", 2)
    for _ in range(3):
        train(client)
        predict(client, NULLED)
    flush(client)

    assert metric(client, "weald_model_rows_total", model="m") == 2 * 600
    assert metric(client, "weald_model_drifted_columns") == 2
    assert metric(client, "weald_model_drift_distance", column="income") == 2
    client.delete("/models/m?all=true")
    assert metric(client, "weald_model_rows_total") == 0


def test_against_compares_two_versions_on_the_same_rows(client):
    train(client, "&ignore=income")
    train(client)
    client.put("/models/m/aliases/production", json={"version": 1})

    def evaluate(model, query=""):
        return client.post(f"/models/{model}/evaluate{query}", content=as_parquet(NEW)).json()

    new, old = evaluate("m@2", "?against=m@production"), evaluate("m@1")
    paired = new["comparison"]
    assert (new["against"], paired["metric"], paired["verdict"]) == ("m@1", "log_loss", "better")
    assert paired["low"] < paired["difference"] == pytest.approx(new["log_loss"] - old["log_loss"])
    assert "comparison" not in old
    in_json = client.post("/models/m@1/evaluate", json={"rows": NEW[:60].to_dicts(), "against": "m@2"})
    assert in_json.json()["comparison"]["verdict"] == "worse"
    assert evaluate("m", "?against=m")["comparison"]["verdict"] == "unclear"
    assert evaluate("m", "?against=absent")["status"] == 404


@pytest.mark.parametrize("target", ["age", "plan"])
def test_against_refuses_a_model_of_another_target(client, target):
    train(client)
    client.post(f"/train?name=other&target={target}&n_trees=2", content=TRAINING)

    reply = client.post("/models/m/evaluate?against=other", content=as_parquet(NEW))
    assert (reply.status_code, "cannot be compared" in reply.json()["detail"]) == (422, True)


def test_a_card_says_where_its_model_came_from_and_a_search_finds_it(client):
    def found(words):
        return [model["id"] for model in client.get("/models", params={"q": words}).json()["models"]]

    fields = {"name": "risk", "target": "churn", "description": "Größe 100%", "tags": '{"team": "Credit"}'}
    card = client.post("/train", data=fields, files={"file": TRAINING}).json()
    plain = train(client)
    client.put("/models/m/aliases/Live", json={"version": 1})

    assert card["data"] == plain["data"] == {"sha256": hashlib.sha256(TRAINING).hexdigest()}
    assert card["weald_version"] == client.get("/health").json()["version"]
    copy = client.post("/models?name=copy", content=client.get("/models/risk/file").content).json()
    assert (copy["description"], copy["tags"]) == ("Größe 100%", {"team": "Credit"})
    client.delete("/models/copy")
    assert found("team=credit") == found("GRÖSSE churn") == found("%") == ["risk@1"]
    assert (found("live"), found("churn"), found("_"), found("' OR 1=1")) == (
        ["m@1"],
        ["m@1", "risk@1"],
        [],
        [],
    )
    assert client.post(f"/train?target=churn&description={'x' * 2_001}", content=TRAINING).status_code == 422


def test_small_requests_to_several_versions_are_each_counted_for_their_own(client):
    for name, width in ("narrow", 1), ("wide", 300):
        client.post("/train", json={"name": name, "rows": [[0] * width, [1] * width], "labels": ["a", "b"]})
    for _ in range(20):
        client.post("/predict", json={"model": "narrow", "rows": [[0]]})
        client.post("/predict", json={"model": "wide", "rows": [[1] * 300] * 2})

    assert [client.get(f"/models/{name}/drift").json()["n_rows"] for name in ("narrow", "wide")] == [20, 40]
