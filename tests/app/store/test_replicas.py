"""What holds between workers or replicas, and while the database or the storage is away."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import make_url

from app.errors import OutageError, StorageError
from app.settings import Settings
from app.store.heartbeats import DEAD_SECONDS, Heartbeats
from app.store.location import Location
from app.store.sql.database import Database
from app.store.sql.postgres import Postgres
from app.store.store import Store
from app.store.versions import Saved
from tests import backends
from tests.app.helpers import ASYNC, TINY, ask, job_in, long_training, train_constant

on_servers = pytest.mark.parametrize("place", ["PostgreSQL and S3"], indirect=True)


def add_version(store, file):
    store.catalogue.note_loose(file)
    return store.catalogue.add("m", Saved(file, 1, False), "{}", [])


def test_a_new_version_is_known_at_once_and_a_promotion_or_deletion_soon(make_client, wait_until):
    writer, reader = make_client(), make_client()
    for label in "one", "two":
        card = train_constant(writer, "m", label)
        assert ask(reader, card["id"]).json()["predictions"] == [label]
        writer.put("/models/m/aliases/live", json={"version": card["version"]})

    wait_until(lambda: ask(reader, "m@live").json()["predictions"] == ["two"])
    writer.delete("/models/m@1")
    wait_until(lambda: ask(reader, "m@1").status_code == 404)


def test_versions_that_are_added_at_once_get_different_numbers(open_store):
    stores = [open_store() for _ in range(3)] * 10
    with ThreadPoolExecutor(6) as pool:
        added = list(pool.map(add_version, stores, map(str, range(30))))

    assert sorted(version.number for version in added) == list(range(1, 31))


def test_a_job_is_followed_and_cancelled_from_elsewhere(make_client, wait_until):
    owner, other = make_client(), make_client()
    job = owner.post("/train", json=long_training(), headers=ASYNC).headers["Location"]
    wait_until(lambda: job_in(other, job, "running"))

    assert other.delete(job).json()["state"] == "cancelled"
    wait_until(lambda: not owner.app_state["service"].budget.claimed)
    assert other.get("/models").json()["total"] == 0


def test_text_that_postgresql_cannot_store_is_no_failure(client):
    assert client.post("/train", json=TINY | {"columns": ["x", "y\0"], "target": "y\0"}).status_code == 201
    assert [client.get(path).status_code for path in ("/jobs/%00", "/models/%00")] == [404, 404]
    assert client.delete("/models/%00").status_code == 404


def test_a_silent_worker_is_dead_only_after_a_long_unbroken_watch(open_store):
    silent, now = open_store(), [0.0]
    Heartbeats(silent._database, "silent")
    watcher = Heartbeats(silent._database, "watcher", lambda: now[0])

    def is_alive_after(*gaps):
        for gap in gaps:
            now[0] += gap
            watcher.beat()
        return watcher.is_alive("silent")

    assert is_alive_after(10 * DEAD_SECONDS)  # the database was away for both
    assert is_alive_after(*[1] * int(DEAD_SECONDS))
    assert not is_alive_after(1)


def test_a_worker_that_was_taken_for_dead_loses_its_job_and_cannot_add_its_file(open_store):
    slow, other = open_store(), open_store()
    job = slow.jobs.create("m")
    slow.catalogue.note_loose("file")

    assert other.catalogue.abandoned_files(other.is_alive, ()) == []
    assert other.catalogue.abandoned_files(lambda _: False, ()) == ["file"]
    other.jobs.fail_abandoned(lambda _: False)
    assert slow.jobs.get(job.id).state == "failed"
    with pytest.raises(OutageError):
        slow.catalogue.add("m", Saved("file", 1, False), "{}", [])


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_commit_without_an_answer_leaves_a_whole_version_or_nothing(
    client, files, monkeypatch, wait_until, is_committed
):
    write = Database.write

    @contextmanager
    def cut_off(database):
        with write(database) as db:
            yield db
            if adds := db.exec_driver_sql("SELECT count(*) FROM versions").scalar():
                monkeypatch.setattr(Database, "write", write)
            if adds and not is_committed:
                raise OutageError("cut off")
        if adds:
            raise OutageError("cut off")

    monkeypatch.setattr(Database, "write", cut_off)
    assert client.post("/train", json=TINY | {"name": "m"}).status_code == 503
    client.app_state["service"]._tidy()

    wait_until(lambda: len(files.names()) == 2 * is_committed)
    assert ask(client, "m").status_code == (200 if is_committed else 404)


@on_servers
def test_without_the_database_predictions_go_on_and_writes_get_503(client, make_client, postgres, caplog):
    train_constant(client, "m", "one")
    client.put("/models/m/aliases/live", json={"version": 1})
    cold = make_client()
    with postgres.killed():
        answers = [ask(each, model) for each in (client, cold) for model in ("m", "m@1", "m@live")]
        probes = [client.get(path) for path in ("/ready", "/metrics")]
        refused = [
            client.post("/train", json=TINY),
            client.post("/train", json=TINY, headers=ASYNC),
            client.put("/models/m/aliases/next", json={"version": 1}),
            client.delete("/models/m/aliases/live"),
            ask(client, "unheard-of"),
        ]

    assert {reply.status_code for reply in answers + probes} == {200}
    assert {(reply.status_code, reply.headers["Retry-After"]) for reply in refused} == {(503, "5")}
    assert train_constant(client, "m", "two")["id"] == "m@2"
    assert "database cannot be used" in caplog.text
    assert backends.PASSWORD not in caplog.text + refused[0].text


def test_a_frozen_database_is_given_up(postgres):
    database = Postgres(make_url(postgres.new_database()), most_seconds=1)
    with postgres.frozen(), pytest.raises(OutageError), database.write():
        pass

    with database.read() as db:
        assert db.exec_driver_sql("SELECT count(*) FROM versions").scalar() == 0
    database.close()


def test_without_the_storage_predictions_go_on_and_nothing_passes_for_damaged(
    make_client, place, files, tmp_path, request, wait_until
):
    @contextmanager
    def unmounted():
        moved = (tmp_path / "data" / "models").rename(tmp_path / "away")
        yield
        moved.rename(tmp_path / "data" / "models")

    client, cold = make_client(), make_client()
    for label in "one", "two":
        train_constant(client, "m", label)
    with request.getfixturevalue("s3").killed() if place else unmounted():
        assert ask(client, "m").status_code == 200
        assert [client.post("/train", json=TINY).status_code, ask(cold, "m").status_code] == [503, 503]
        assert client.delete("/models/m@1").status_code == 204

    wait_until(lambda: ask(cold, "m").status_code == 200)
    assert train_constant(client, "m", "three")["id"] == "m@3"
    wait_until(lambda: len(files.names()) == 4)


@on_servers
def test_wrong_credentials_are_not_quoted(make_client, place, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    reply = make_client().post("/train", json=TINY)
    wrong = place["database_url"].replace(backends.PASSWORD, "wrong-password")
    with pytest.raises(StorageError) as refusal:
        Store(Location.of_settings(Settings(data_dir=tmp_path, database_url=wrong)))

    assert reply.status_code == 503
    assert "403" in caplog.text
    assert "authentication failed" in caplog.text
    for secret in "wrong-secret", "wrong-password", backends.ACCESS_KEY:
        assert secret not in caplog.text + reply.text + str(refusal.value)


@pytest.mark.parametrize(
    "setting",
    [
        {"database_url": "postgresql://weald:se@cret@127.0.0.1/weald"},
        {"database_url": "mysql://weald:secret@127.0.0.1/weald"},
        {"storage_url": "s3://key:secret@bucket/weald"},
    ],
)
def test_a_malformed_url_is_refused_without_quoting_it(setting):
    with pytest.raises(ValueError, match="write") as refusal:
        Settings(**setting)

    assert "cret" not in str(refusal.value)
