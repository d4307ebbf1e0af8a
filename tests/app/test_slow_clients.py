"""Clients that stall or hang up, and small requests beside long ones."""

import socket
import threading
from contextlib import ExitStack

import httpx
import pytest

import engine
from engine.errors import CancelledError
from tests.app.helpers import TINY, metric, numbers_csv, post_head, train_constant


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port))


def test_stalled_uploads_hold_no_place_in_the_queue(server):
    with ExitStack() as stack:
        for _ in range(20):
            connection = stack.enter_context(connect(server))
            connection.sendall(post_head("/train", 10**7, "Expect: 100-continue"))
            assert b" 100 " in connection.recv(100)  # so the route has begun to read
            connection.sendall(b"x,y\n")

        assert server.http.post("/train", json=TINY).status_code == 201


def test_a_client_that_stops_sending_or_reading_is_given_up(start_server, wait_until):
    server = start_server(client_timeout_seconds=0.3)
    for path, sent in ("/train", b""), ("/predict", b"x,y\n"), ("/models", b"x" * 100_000):
        with connect(server) as connection, connection.makefile("rb") as reply:
            connection.sendall(post_head(path, 10**6) + sent)
            assert reply.read().startswith(b"HTTP/1.1 408")

    train_constant(server.http, "m", "x" * 1_000)
    body = httpx.Request("POST", "/", json={"model": "m", "rows": [[1]] * 100_000}).content
    with connect(server) as connection:
        connection.sendall(post_head("/predict", len(body)) + body)
        wait_until(lambda: metric(server.http, "weald_requests_total", route="/predict", status="499"))


def test_an_explanation_stops_when_its_client_hangs_up(server, wait_until):
    query = "name=deep&target=x3&n_trees=100&min_samples_leaf=1"
    server.http.post(f"/train?{query}", content=numbers_csv(5_000)).raise_for_status()
    body, before = numbers_csv(70_000), metric(server.http, "weald_predicted_rows_total")
    with connect(server) as connection:
        connection.sendall(post_head("/predict?model=deep&explain=true", len(body)) + body)
        wait_until(lambda: metric(server.http, "weald_claimed_bytes"))

    # The request ends only once its threads have, and they count the rows if they finish.
    wait_until(lambda: metric(server.http, "weald_requests_total", route="/predict", status="499"))
    assert metric(server.http, "weald_predicted_rows_total") == before


def test_a_small_prediction_passes_long_work_that_fills_its_queue(
    client, penguins, penguins_csv, monkeypatch, wait_until
):
    started, finish = [], threading.Event()

    def importance(*_):
        started.append(engine.all_cores())
        finish.wait()
        raise CancelledError("The test is over.")

    monkeypatch.setattr(engine, "importance", importance)
    at_once = max(2, engine.all_cores())
    asking = [
        threading.Thread(target=client.get, args=["/models/penguins/importance"]) for _ in range(at_once + 2)
    ]
    try:
        for thread in asking:
            thread.start()
        wait_until(lambda: len(started) == at_once)
        assert client.post("/predict?model=penguins", content=penguins_csv).status_code == 200
        assert client.post("/train", json=TINY).status_code == 201
        assert len(started) == at_once
    finally:
        finish.set()
        for thread in asking:
            thread.join()


@pytest.mark.parametrize(("path", "function"), [("/models/m/importance", "importance"), ("/train", "fit")])
def test_the_threads_setting_holds_for_the_engines_work(make_client, monkeypatch, path, function):
    client, seen, work = make_client(threads=7), [], getattr(engine, function)
    train_constant(client, "m", "x")
    monkeypatch.setattr(engine, function, lambda *given: seen.append(engine.all_cores()) or work(*given))
    client.request("POST" if function == "fit" else "GET", path, json=TINY)

    assert seen == [7]
