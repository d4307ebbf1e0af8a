import gzip
import json

import psutil
import pytest

import engine
from app import settings
from tests.app.helpers import PENGUIN, TINY

BAD_BODIES = [
    b"",
    b"{",
    b"[]",
    b"null",
    b"\xff\xfe\x00\x81" * 500,
    b'{"model": NaN, "target": NaN, "rows": [[1]], "version": NaN, "ballots": NaN}',
    b'{"model": "penguins", "target": "x0", "rows": [[1e999]], "threshold": 1e999}',
    b'{"model": "\\ud800", "target": "\\ud800", "rows": [{"\\ud800": 1}], "\\ud800": 1}',
    b'{"rows": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    b'{"rows": [[1]], "' + b"x" * 100_000 + b'": 1}',
]
ROUTES_WITH_BODIES = [
    "POST /train",
    "POST /predict",
    "POST /vote",
    "POST /compare",
    "POST /models",
    "POST /models/penguins/evaluate",
    "PUT /models/penguins/aliases/live",
    "POST /v2/models/penguins/infer",
]


def test_a_bad_body_gets_a_short_refusal_in_strict_json_on_every_route(client, penguins):
    for route in ROUTES_WITH_BODIES:
        for body in BAD_BODIES:
            reply = client.request(*route.split(), content=body, headers={"Content-Type": "application/json"})

            assert reply.is_client_error, (route, body[:80], reply.text)
            assert len(reply.content) < 3_000
            assert json.loads(reply.content.decode(), parse_constant=pytest.fail)


def test_text_in_a_numeric_column_is_refused_with_its_position(client, penguins):
    reply = client.post(
        "/predict", json={"model": penguins, "rows": [PENGUIN, PENGUIN | {"body_mass_g": "heavy"}]}
    )

    problem = reply.json()
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert (problem["status"], problem["title"]) == (422, "Unprocessable Content")
    assert [(error["column"], error["row"]) for error in problem["errors"]] == [("body_mass_g", 2)]


@pytest.mark.parametrize(
    ("query", "fields", "named"),
    [
        ("", {"n_tree": 5}, "'n_trees'"),
        ("n_tree=5", {}, "'n_trees'"),
        ("", {"span": 0.5}, "does not apply"),
        ("", {"labels": [1, 2, 3, 4]}, "either"),
        ("", {"name": "../up"}, "'name'"),
        ("n_trees=1&n_trees=2", {}, "sent 2 times"),
        ("target=x", {}, "sent twice"),
        ("", {"validation_rows": [[1]], "algorithm": "cart"}, "pruning set"),
    ],
)
def test_a_wrong_field_is_named(client, query, fields, named):
    reply = client.post(f"/train?{query}", json=TINY | fields)

    assert reply.status_code == 422
    assert named in reply.json()["detail"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\nx,y\n1,a\n2,b', "cut short"),
        (b'--b\r\nContent-Disposition: form-data; name="target"\r\n\r\ny\r\n--b--', "'file'"),
        (b"--b\r\nNo header\r\n\r\n", "cannot be read"),
    ],
)
def test_a_broken_form_is_refused_with_the_cause(client, content, named):
    reply = client.post(
        "/train", content=content, headers={"Content-Type": "multipart/form-data; boundary=b"}
    )

    assert named in reply.json()["detail"]


def test_an_unknown_route_or_method_is_a_problem_too(client):
    assert client.get("/nowhere").json()["status"] == 404
    reply = client.get("/predict")
    assert (reply.json()["status"], reply.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(
    "request_parts",
    [
        {"content": b"x" * 2_001},
        {"content": iter([b"x" * 1_500, b"x" * 1_500])},
        {"content": gzip.compress(b"x" * 100_000), "headers": {"Content-Encoding": "gzip"}},
    ],
    ids=["declared", "chunked", "decompressed"],
)
def test_a_body_past_the_limit_is_refused_by_its_name(make_client, request_parts):
    reply = make_client(max_body_bytes=2_000).post("/train?target=y", **request_parts)

    assert reply.status_code == 413
    assert "max_body_bytes" in reply.json()["detail"]


@pytest.mark.parametrize("limit", ["max_columns", "max_classes", "max_trees", "max_training_bytes"])
def test_a_training_past_a_limit_is_refused_by_its_name(make_client, penguins_csv, limit):
    reply = make_client(**{limit: 2}).post("/train?target=species", content=penguins_csv)

    assert reply.status_code == 422
    assert limit in reply.json()["detail"]


def test_too_many_votes_are_refused_by_the_limits_name(make_client):
    reply = make_client(max_votes=5).post("/vote", json={"ballots": [["a"] * 10]})

    assert "max_votes" in reply.json()["detail"]


def test_limits_that_nobody_set_shrink_to_the_memory_at_hand(monkeypatch):
    monkeypatch.setattr(settings, "usable_memory", lambda: 2**31)
    chosen = settings.Settings(max_registry_bytes=2**40)

    assert chosen.max_training_bytes * chosen.max_running_jobs + chosen.max_body_bytes < 2**31
    assert chosen.max_registry_bytes == 2**40


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux has control groups")
def test_a_containers_memory_limit_is_seen(monkeypatch, tmp_path):
    (tmp_path / "memory").mkdir()
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        (tmp_path / name).write_text("123456789\n")
    monkeypatch.setattr("app.memory._CGROUPS", tmp_path)

    assert settings.usable_memory() == 123_456_789


def test_a_bug_is_logged_under_the_requests_id_without_its_message(client, monkeypatch, caplog):
    cell = "private"

    def fail(*_):
        raise RuntimeError(cell)

    monkeypatch.setattr(engine, "fit", fail)
    reply = client.post("/train", json=TINY)

    assert reply.json()["status"] == 500
    assert f"request={reply.headers['X-Request-ID']} failed with RuntimeError" in caplog.text
    assert cell not in caplog.text + reply.text
