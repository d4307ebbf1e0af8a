"""What only a real process shows: workers, signals, logs and crashes."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from app import cli
from app.settings import Settings
from tests.app.crashes import survive_crashes
from tests.app.helpers import ASYNC, ask, job_in, long_training, metric, post_head, train_constant
from tests.processes import ROOT
from weald.cli import main


def test_kill_9_loses_no_acknowledged_write_and_leaves_nothing_half_written(tmp_path):
    assert survive_crashes(tmp_path, rounds=3) > 0


def test_workers_share_changes_metrics_and_the_fate_of_a_dead_ones_job(start_server, wait_until):
    server = start_server(workers=2)
    wait_until(lambda: server.log().count("Ready after") == 2)
    with httpx.Client(base_url=server.url, headers={"Connection": "close"}, trust_env=False) as http:
        answered_by, n_asked = set(), 0
        while len(answered_by) < 2:
            version = train_constant(http, "m", "x")["id"]
            with ThreadPoolExecutor(4) as pool:
                replies = list(pool.map(ask, [http] * 8, ["m"] * 8))
            assert {reply.json()["model"] for reply in replies} == {version}
            answered_by |= {reply.headers["X-Request-ID"].partition("-")[0] for reply in replies}
            n_asked += len(replies)
        wait_until(lambda: metric(http, "weald_requests_total", route="/predict", status="200") == n_asked)
        assert metric(http, "weald_predicted_rows_total") == n_asked

        accepted = http.post("/train", json=long_training(), headers=ASYNC)
        psutil.Process(wait_until(lambda: _worker_that_answered(server, accepted))).kill()
        assert "stopped" in wait_until(lambda: job_in(http, accepted.headers["Location"], "failed"))["error"]
        wait_until(lambda: metric(http, "weald_open_jobs") == 0)


def _worker_that_answered(server, reply):
    lines = [line for line in server.log().splitlines() if f"={reply.headers['X-Request-ID']} " in line]
    return lines and int(lines[0].split()[2].strip("[]"))


def test_sigterm_finishes_a_request_under_way_and_fails_a_background_job(start_server, wait_until):
    server = start_server()
    train_constant(server.http, "m", "x")
    job = server.http.post("/train", json=long_training(), headers=ASYNC).headers["Location"]
    body = b'{"model": "m", "rows": [[1]]}'
    with (
        socket.create_connection(("127.0.0.1", server.port)) as connection,
        connection.makefile("rb") as reply,
    ):
        connection.sendall(post_head("/predict", len(body), "Expect: 100-continue"))
        assert b"100" in reply.readline()
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "Waiting for connections" in server.log())
        connection.sendall(body)
        assert b'"predictions":["x"]' in reply.read()
    server.process.wait()

    assert job_in(start_server().http, job, "failed")


def test_sigterm_ends_a_request_that_outlasts_the_deadline(start_server, wait_until):
    server = start_server(drain_seconds=0)
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(server.http.post, "/train", json=long_training())
        wait_until(lambda: metric(server.http, "weald_open_jobs", state="running"))
        server.process.send_signal(signal.SIGTERM)

        assert training.result().status_code == 503
    server.process.wait()


def test_a_training_stops_when_its_client_hangs_up(server, wait_until):
    body = httpx.Request("POST", "/", json=long_training()).content
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(post_head("/train", len(body)) + body)
        wait_until(lambda: metric(server.http, "weald_open_jobs", state="running"))

    assert wait_until(lambda: metric(server.http, "weald_jobs_total", state="cancelled")) == 1


def test_the_log_has_the_requests_id_and_none_of_its_data(server, wait_until):
    train_constant(server.http, "m", "private")
    body = {"model": "m", "rows": [["private"]]}
    reply = server.http.post(
        "/predict?missing_values=private-too", json=body, headers={"X-Request-ID": "mine-1"}
    )

    assert reply.headers["X-Request-ID"] == "mine-1"
    wait_until(lambda: "request=mine-1 POST '/predict' 422" in server.log())
    assert "private" not in server.log().replace(str(server.log_file.parent), "")


def test_the_service_lives_but_is_not_ready_while_it_compiles(make_client):
    client = make_client()
    client.app_state["service"].is_ready = False

    statuses = [client.get(path).status_code for path in ("/health", "/ready", "/v2/health/ready")]
    assert statuses == [200, 503, 503]


@pytest.mark.parametrize(("host", "makes_key"), [("0.0.0.0", True), ("127.0.0.1", False)])
def test_listening_beyond_loopback_makes_a_key_and_prints_it(host, makes_key, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(cli.uvicorn, "run", lambda *_, **__: None)
    main(["serve", "--host", host, "--data-dir", str(tmp_path)])

    key = os.environ.get("WEALD_API_KEY")
    assert (key is not None) == makes_key == (f"WEALD_API_KEY={key}" in capsys.readouterr().err)


def test_every_setting_is_in_the_manual():
    manual = (ROOT / "docs" / "deployment.md").read_text()

    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []
