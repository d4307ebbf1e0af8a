import errno
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from app.errors import StorageError
from app.store.artifacts import ModelFiles
from app.store.sql.database import Database
from app.store.sql.tables import FORMAT_VERSION
from tests.app.helpers import PENGUIN, ask, metric, train_constant


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data" / "models"


def test_a_name_means_its_newest_version_and_a_number_is_never_used_again(client):
    train_constant(client, "m", "one")
    train_constant(client, "m", "two")
    assert [ask(client, model).json()["predictions"] for model in ("m", "m@1")] == [["two"], ["one"]]

    assert client.delete("/models/m").status_code == 409
    assert client.delete("/models/m?all=true").status_code == 204
    assert ask(client, "m").status_code == 404
    assert train_constant(client, "m", "three")["id"] == "m@3"


def test_the_list_narrows_by_name_limit_and_offset(client):
    for name in "abbb":
        train_constant(client, name, "x")

    listed = client.get("/models?name=b&limit=1&offset=1").json()
    assert ([model["id"] for model in listed["models"]], listed["total"]) == (["b@2"], 3)
    assert client.get("/models").json()["total"] == 4


def test_an_alias_promotes_rolls_back_and_guards_its_version(client):
    train_constant(client, "m", "one")
    train_constant(client, "m", "two")
    for version in (2, 1):
        assert client.put("/models/m/aliases/live", json={"version": version}).status_code == 200
        assert ask(client, "m@live").json()["model"] == f"m@{version}"

    assert client.get("/models/m@1").json()["aliases"] == ["live"]
    assert {client.delete(f"/models/{model}").status_code for model in ("m@1", "m@live", "m?all=true")} == {
        409
    }
    assert client.put("/models/m/aliases/live", json={"version": 3}).status_code == 404
    assert client.put("/models/m/aliases/2nd", json={"version": 1}).status_code == 422
    assert client.delete("/models/m/aliases/live").status_code == 204
    assert client.delete("/models/m@1").status_code == 204


@pytest.mark.local
def test_another_worker_sees_each_change_on_its_next_request(make_client):
    writer, reader = make_client(), make_client()
    for label in ("one", "two"):
        version = train_constant(writer, "m", label)["version"]
        writer.put("/models/m/aliases/live", json={"version": version})
        assert [ask(reader, model).json()["predictions"] for model in ("m", "m@live")] == [[label]] * 2

    assert ask(reader, "m@1").status_code == 200
    writer.delete("/models/m@1")
    assert ask(reader, "m@1").status_code == 404


def test_no_request_fails_while_versions_are_promoted_and_the_old_ones_deleted(make_client, wait_until):
    writer, reader = make_client(), make_client(max_registry_bytes=0)

    def replace(version):
        train_constant(writer, "m", f"v{version}")
        writer.put("/models/m/aliases/live", json={"version": version})
        writer.delete(f"/models/m@{version - 1}")

    replace(1)
    with ThreadPoolExecutor(1) as pool:
        switching = pool.submit(lambda: [replace(version) for version in range(2, 25)])
        while not switching.done():
            answer = ask(reader, "m@live").json()
            assert answer["predictions"] == [answer["model"].replace("m@", "v")]
    wait_until(lambda: ask(reader, "m@live").json()["model"] == "m@24")


def test_models_past_the_registrys_limit_are_reloaded_on_demand(client, make_client):
    train_constant(client, "a", "x")
    one_model = metric(client, "weald_registry_bytes")
    train_constant(client, "b", "y")
    roomy, cramped = make_client(max_registry_bytes=int(1.5 * one_model)), make_client(max_registry_bytes=1)

    for worker, kept in (roomy, one_model), (cramped, 0):
        assert [ask(worker, name).json()["predictions"] for name in "aba"] == [["x"], ["y"], ["x"]]
        assert metric(worker, "weald_registry_bytes") == kept


def test_a_downloaded_file_uploads_as_the_same_model_without_its_sample(client, penguins):
    file = client.get("/models/penguins/file").content

    assert client.post("/models?name=copy", content=file).headers["Location"] == "/models/copy@1"
    assert client.post("/models?name=copy", files={"file": file}).status_code == 201
    original, copy = (
        client.post("/predict", json={"model": m, "rows": [PENGUIN]}).json() for m in (penguins, "copy")
    )
    assert copy["probabilities"] == original["probabilities"]
    assert client.get("/models/penguins/importance").json()["permutation"]
    assert client.get("/models/copy/importance").json()["permutation"] is None
    assert client.post("/models?name=cut", content=file[:-9]).status_code == 422


def test_deleting_a_version_removes_its_file_and_its_sample(client, penguins, files):
    assert len(files.names()) == 2
    client.delete("/models/penguins")

    assert files.names() == []
    assert metric(client, "weald_registry_bytes") == 0


@pytest.mark.parametrize("damage", ["changed", "missing"])
def test_a_damaged_file_is_an_error_for_that_model_alone(make_client, files, damage):
    first = make_client()
    train_constant(first, "damaged", "x")
    [key] = [key for key in files.names() if key.endswith(".safetensors")]
    files.damage(key, damage)
    train_constant(first, "sound", "y")
    restarted = make_client()

    for reply in (ask(restarted, "damaged"), restarted.get("/models/damaged/file")):
        assert "damaged@1 is damaged" in reply.json()["detail"]
    assert ask(restarted, "sound").status_code == 200
    assert restarted.get("/models").json()["total"] == 2
    assert restarted.delete("/models/damaged").status_code == 204


@pytest.mark.local
def test_a_full_disk_refuses_the_new_model_and_leaves_nothing_of_it(client, folder, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    train_constant(client, "m", "one")
    before = set(folder.iterdir())
    monkeypatch.setattr(os, "fsync", no_space)
    reply = client.post("/train", json={"name": "m", "rows": [[1], [2]], "labels": ["a", "b"]})

    assert reply.status_code == 507
    assert "No space left" in reply.json()["detail"]
    assert set(folder.iterdir()) == before
    assert ask(client, "m").json()["model"] == "m@1"


@pytest.mark.local
def test_a_version_can_be_deleted_when_only_the_reserve_is_left(client, folder, monkeypatch):
    write = Database.write

    def write_if_there_is_room(database):
        if folder.with_name("reserve").exists():
            raise StorageError("full")
        return write(database)

    train_constant(client, "m", "one")
    monkeypatch.setattr(ModelFiles, "hold_reserve", lambda _: None)
    monkeypatch.setattr(Database, "write", write_if_there_is_room)

    assert client.put("/models/m/aliases/live", json={"version": 1}).status_code == 507
    assert client.delete("/models/m").status_code == 204


@pytest.mark.local
def test_a_catalogue_from_a_later_release_is_not_touched(make_client, tmp_path):
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(tmp_path / "data" / "catalogue.sqlite")) as later:
        later.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")

    with pytest.raises(StorageError, match="Upgrade"):
        make_client()
