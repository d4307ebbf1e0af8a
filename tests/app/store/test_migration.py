"""`released/` is a data folder that release 0.1 wrote, with the answers that it gave."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.app.helpers import metric, train_constant

RELEASED = Path(__file__).parent / "released"
SAID = json.loads((RELEASED / "answers.json").read_text())


@pytest.fixture
def upgraded(make_client, tmp_path):
    shutil.copytree(RELEASED / "models", tmp_path / "data" / "models")
    with closing(sqlite3.connect(tmp_path / "data" / "catalogue.sqlite")) as catalogue:
        catalogue.executescript((RELEASED / "catalogue-1.sql").read_text(encoding="utf-8"))
    return make_client()


def test_its_versions_aliases_and_jobs_are_all_there(upgraded):
    for then, now in zip(SAID["models"], upgraded.get("/models").json()["models"], strict=True):
        assert then.items() <= now.items()
    assert (SAID["job"] | {"name": "size"}).items() <= upgraded.get("/jobs").json()["jobs"][0].items()
    assert train_constant(upgraded, "churn", "x")["id"] == "churn@3"  # the second had been deleted


def test_its_models_give_the_same_answers(upgraded):
    for model, answer in SAID["answers"].items():
        assert upgraded.post("/predict", json={"model": model, "rows": SAID["rows"]}).json() == answer
        assert upgraded.get(f"/models/{model}/importance").json()["permutation"]


def test_its_models_are_found_by_a_search(upgraded):
    assert [model["id"] for model in upgraded.get("/models?q=grösse").json()["models"]] == ["size@1"]


def test_its_aliases_gain_a_history_and_still_move_though_two_differ_only_in_case(upgraded):
    train_constant(upgraded, "churn", "x")
    assert upgraded.put("/models/churn/aliases/Live", json={"version": 3}).status_code == 409
    assert upgraded.put("/models/churn/aliases/Live", json={"version": 3, "force": True}).status_code == 200

    moved, first = upgraded.get("/models/churn/aliases/Live").json()["history"]
    assert (moved["version"], first) == (3, {"version": 1, "at": None})


def test_its_models_say_that_they_have_no_summary_for_drift_and_their_rows_are_counted(upgraded):
    upgraded.post("/predict", json={"model": "size", "rows": SAID["rows"]})
    upgraded.app_state["service"].traffic.flush()

    for reply in upgraded.get("/models/size/drift"), upgraded.post("/models/size/drift", json=SAID["rows"]):
        assert (reply.status_code, "no summary" in reply.json()["detail"]) == (422, True)
    assert metric(upgraded, "weald_model_rows_total", model="size") == len(SAID["rows"])
