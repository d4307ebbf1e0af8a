import pytest

from tests.app.helpers import ask, train_constant

COLUMNS = ["age", "income", "churn"]
ROWS = [[age, age * 1.5, "yes" if age > 9 else "no"] for age in range(20)]


def train(client, **fields):
    reply = client.post("/train", json={"name": "m", "columns": COLUMNS, "rows": ROWS, "n_trees": 3} | fields)
    assert reply.status_code == 201, reply.text


def promote(client, version, alias="live", **fields):
    return client.put(f"/models/m/aliases/{alias}", json={"version": version} | fields)


@pytest.mark.parametrize(
    "other", [{"target": "age", "task": "regression"}, {"target": "income", "task": "classification"}]
)
def test_another_target_or_task_is_refused_unless_forced(client, other):
    train(client, target="age", task="classification")
    train(client, **other)
    promote(client, 1)

    refused = promote(client, 2)
    assert refused.status_code == 409
    assert f"m@2 is a {other['task']} of {other['target']!r}" in refused.json()["detail"]
    assert client.get("/models/m/aliases/live").json()["version"] == 1
    assert promote(client, 2, force=True).status_code == 200
    assert client.get("/models/m@live").json()["version"] == 2


def test_the_answer_names_the_columns_that_clients_would_newly_need(client):
    train(client, target="churn", ignore=["income"])
    train(client, target="churn")
    train(client, target="income")

    assert [promote(client, version).json()["new_columns"] for version in (1, 2, 1)] == [[], ["income"], []]
    assert "must now also send 'churn'" in promote(client, 3).json()["detail"]


def test_an_alias_keeps_its_history_newest_first(client):
    for _ in range(2):
        train_constant(client, "m", "x")
    for version in (1, 2, 2, 1):
        promote(client, version)
    client.delete("/models/m@2")

    alias = client.get("/models/m/aliases/live").json()
    assert (alias["version"], [move["version"] for move in alias["history"]]) == (1, [1, 2, 1])
    assert alias["history"][0]["at"] >= client.get("/models/m@1").json()["created"]
    assert client.get("/models/m/aliases/other").status_code == 404


def test_an_alias_that_differs_from_another_only_in_case_is_refused(client):
    train_constant(client, "m", "x")
    promote(client, 1, "production")

    assert promote(client, 1, "Production", force=True).status_code == 409
    assert client.get("/models/m").json()["aliases"] == ["production"]


def test_an_alias_can_leave_a_damaged_version(make_client, tmp_path):
    first = make_client()
    train_constant(first, "m", "one")
    promote(first, 1)
    next((tmp_path / "data" / "models").glob("*.safetensors")).unlink()
    train_constant(first, "m", "two")
    restarted = make_client()

    assert "damaged" in promote(restarted, 2).json()["warnings"][0]
    assert ask(restarted, "m@live").json()["predictions"] == ["two"]
