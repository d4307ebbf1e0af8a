"""`released/` is a data folder that release 0.1 wrote, with the answers that it gave."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import inspect

from app.settings import Settings
from app.store.copying import copy_store
from app.store.location import Location
from app.store.sql.tables import metadata
from tests.app.helpers import metric, train_constant

RELEASED = Path(__file__).parent / "released"
SAID = json.loads((RELEASED / "answers.json").read_text())


def write_released(folder):
    shutil.copytree(RELEASED / "models", folder / "models")
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as catalogue:
        catalogue.executescript((RELEASED / "catalogue-1.sql").read_text(encoding="utf-8"))
    return Location.of_folder(folder)


@pytest.fixture
def upgraded(make_client, place, tmp_path):
    """Opened where it lies, or else copied to PostgreSQL and S3."""
    released = write_released(tmp_path / "data")
    if place:
        copy_store(released, Location.of_settings(Settings(data_dir=tmp_path / "data", **place)))
    return make_client()


def test_it_gets_the_columns_of_a_new_catalogue(tmp_path):
    with closing(write_released(tmp_path).open_database()) as database, database.read() as db:
        found = inspect(db).get_multi_columns()

    assert {name: {column["name"] for column in columns} for (_, name), columns in found.items()} == {
        name: set(table.columns.keys()) for name, table in metadata.tables.items()
    }


def test_copying_it_leaves_it_for_its_own_release(tmp_path):
    released = write_released(tmp_path / "old")
    before = released.database.read_bytes()

    assert len(copy_store(released, Location.of_folder(tmp_path / "new"))) == len(SAID["models"])
    assert released.database.read_bytes() == before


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
