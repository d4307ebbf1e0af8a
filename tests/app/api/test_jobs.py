import threading

import pytest

import engine
from tests.app.helpers import ASYNC, TINY, ask, job_in, long_training, metric, train_constant


@pytest.fixture
def gate(monkeypatch):
    """Trainings finish growing, and then wait until this is set."""
    opened, fit = threading.Event(), engine.fit

    def held(*arguments):
        model = fit(*arguments)
        opened.wait()
        return model

    monkeypatch.setattr(engine, "fit", held)
    yield opened
    opened.set()


def submit(client, body=TINY):
    reply = client.post("/train", json=body, headers=ASYNC)
    assert reply.status_code == 202, reply.text
    return reply.headers["Location"]


def test_a_job_ends_with_its_model(client, wait_until):
    location = submit(client, TINY | {"name": "m"})

    job = wait_until(lambda: job_in(client, location, "succeeded", "failed"))
    assert client.get("/jobs").json() == {"jobs": [job]}
    assert client.delete(location).json() == job
    assert job.pop("created") <= job.pop("started") <= job.pop("ended")
    assert job.pop("id") == location[6:]
    assert job == {"state": "succeeded", "progress": 1, "name": "m", "model": "m@1", "error": None}


def test_a_failed_job_says_why(make_client, wait_until):
    client = make_client(max_training_bytes=1)
    location = submit(client)

    assert "max_training_bytes" in wait_until(lambda: job_in(client, location, "failed"))["error"]


def test_a_bad_table_is_refused_before_it_becomes_a_job(client):
    assert client.post("/train", json=TINY | {"target": "z"}, headers=ASYNC).status_code == 422
    assert client.get("/jobs").json() == {"jobs": []}


def test_another_worker_sees_progress_and_its_cancellation_frees_the_cores(make_client, wait_until):
    owner, other = make_client(max_running_jobs=1), make_client()
    location = submit(owner, long_training())
    wait_until(lambda: 0 < other.get(location).json()["progress"] < 1)

    assert other.delete(location).json()["state"] == "cancelled"
    train_constant(owner, "next", "x")  # has to wait for the only slot
    assert metric(owner, "weald_jobs_total", state="cancelled") == 1
    assert metric(owner, "weald_trained_rows_total") == 2


def test_a_job_that_is_cancelled_at_the_last_moment_leaves_no_model(make_client, gate, wait_until, tmp_path):
    client = make_client(max_running_jobs=1)
    location = submit(client)
    wait_until(lambda: job_in(client, location, "running"))
    client.delete(location)
    gate.set()
    train_constant(client, "next", "x")

    assert [model["id"] for model in client.get("/models").json()["models"]] == ["next@1"]
    assert len(list((tmp_path / "data" / "models").glob("*.safetensors"))) == 1


def test_a_full_queue_answers_429_and_predictions_go_on(make_client, request, wait_until):
    client = make_client(max_running_jobs=1, max_queued_jobs=1)
    train_constant(client, "m", "x")
    request.getfixturevalue("gate")
    submit(client)
    waiting = submit(client)

    refusal = client.post("/train", json=TINY)
    assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "5")
    assert job_in(client, waiting, "queued")
    assert ask(client, "m").status_code == 200

    client.delete(waiting)
    wait_until(lambda: client.post("/train", json=TINY, headers=ASYNC).status_code == 202)
