import pytest

from app.store import copying
from tests.app.helpers import ask, train_constant
from weald.cli import main

LOCAL = {"database_url": None, "storage_url": None}


@pytest.fixture
def copy(place, tmp_path, monkeypatch):
    """`weald copy`, with the settings of this test's service."""

    def run(*words):
        with monkeypatch.context() as patch:
            for name, value in {"data_dir": tmp_path / "data", **place}.items():
                patch.setenv(f"WEALD_{name.upper()}", str(value))
            return main(["copy", *map(str, words)])

    return run


def contents(client):
    paths = ["/models", "/models/m/aliases/live", "/models/m@1/file", "/models/m@1/importance"]
    return [client.get(path).raise_for_status().content for path in paths]


def test_a_folder_goes_in_and_comes_back_whole(make_client, copy, tmp_path):
    first = make_client(data_dir=tmp_path / "first", **LOCAL)
    for label in "one", "two", "three":
        first.put("/models/m/aliases/live", json={"version": train_constant(first, "m", label)["version"]})
    first.put("/models/m/aliases/live", json={"version": 1})
    first.delete("/models/m@3")

    assert copy("--from", tmp_path / "first") == 0
    moved = make_client()
    assert copy("--to", tmp_path / "back") == 0
    back = make_client(data_dir=tmp_path / "back", **LOCAL)
    assert contents(first) == contents(moved) == contents(back)
    assert train_constant(back, "m", "four")["id"] == "m@4"


def test_a_backup_is_whole_though_versions_come_and_go_meanwhile(make_client, copy, tmp_path, monkeypatch):
    client, copy_version = make_client(), copying._copy_version
    for label in "one", "two":
        train_constant(client, "m", label)

    def replace_all_after_one(*arguments):
        copy_version(*arguments)
        monkeypatch.setattr(copying, "_copy_version", copy_version)
        client.delete("/models/m?all=true")
        train_constant(client, "m", "three")

    monkeypatch.setattr(copying, "_copy_version", replace_all_after_one)
    assert copy("--to", tmp_path / "backup") == 0
    assert ask(make_client(data_dir=tmp_path / "backup", **LOCAL), "m@3").json()["predictions"] == ["three"]
    assert len(list((tmp_path / "backup" / "models").iterdir())) == 2


def test_it_overwrites_no_catalogue_and_copies_no_damage(client, copy, files, tmp_path, capsys):
    train_constant(client, "m", "one")

    assert [copy("--to", tmp_path / "backup") for _ in range(2)] == [0, 2]
    files.damage(next(name for name in files.names() if name.endswith(".safetensors")), "changed")
    assert copy("--to", tmp_path / "second") == 2
    assert "m@1 is damaged" in capsys.readouterr().err
    assert copy("--from", tmp_path / "nowhere", "--to", tmp_path / "third") == 2
