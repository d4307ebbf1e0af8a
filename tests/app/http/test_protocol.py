"""A small prediction that is answered at once gets what it would have got the usual way."""

import asyncio
import json

import pytest
import uvicorn
from uvicorn.server import ServerState

from app.http.protocol import HttpProtocol
from tests.app.helpers import metric, post_head

ROW = ["Biscoe", 47.5, 15.0, 215, 5100, "male", 2008]
KEY = "k" * 32


class Transport:
    def __init__(self):
        self.written = b""

    def get_extra_info(self, name):
        return {"peername": ("127.0.0.1", 1), "sockname": ("localhost", 2)}.get(name)

    def writelines(self, parts):
        self.written += b"".join(parts)

    def is_closing(self):
        return False

    close = pause_reading = resume_reading = is_closing


def post(content, path="/predict", *headers):
    body = content if isinstance(content, bytes) else json.dumps(content).encode()
    return post_head(path, len(body), "X-Request-ID: same", *headers) + body


def question(**fields):
    return {"model": "penguins", "rows": [ROW], **fields}


def exchange(client, *pieces):
    """What the server writes, and whether it did so without a task."""

    async def talk():
        config = uvicorn.Config(client.app, log_config=None, proxy_headers=False, ws="none")
        state, transport = ServerState(), Transport()
        protocol = HttpProtocol(config, state, client.app_state)
        protocol.connection_made(transport)
        for piece in pieces:
            protocol.data_received(piece)
        while state.tasks:
            await asyncio.wait(state.tasks)
        await asyncio.sleep(0)
        protocol.connection_lost(None)
        return transport.written, protocol.cycle is None

    return client.portal.call(talk)


@pytest.fixture
def ready(client, penguins):
    client.post("/predict", json=question())  # the first of its kind takes a thread
    return client


def test_an_answer_is_the_same_in_one_piece_and_in_two(ready):
    ready.post("/train", json={"name": "plain", "rows": [[1], [2]], "labels": [1, 2]})
    tensor = {"name": "input", "shape": [1, 1], "datatype": "FP64", "data": [1]}
    at_once = [
        post(question()),
        post(question(voting="majority")),
        post(question(rows=[["Atlantis", 4750, *ROW[2:]]])),
        post({"rows": [ROW]}, "/predict?model=penguins"),
        post({"inputs": [tensor]}, "/v2/models/plain/infer"),
    ]
    as_usual = [
        post(question(), "/predict", "Accept: text/csv"),
        post(question(), "/predict", "Origin: https://elsewhere.example"),
        post(question(), "/predict", "Connection: close"),
        post(question(), "/%70redict"),
        post(question(), "/vote"),
        post(question(model="absent")),
        post(question(rows=[[1]])),
        post(question(rows=[ROW] * 500)),
        post(b""),
    ]
    for request in at_once + as_usual:
        written, was_at_once = exchange(ready, request)

        assert exchange(ready, request[:-1], request[-1:])[0] == written
        assert was_at_once == (request in at_once), written


def test_each_request_and_row_is_counted_once(ready, wait_until):
    exchange(ready, post(question()))
    exchange(ready, post(question(), "/predict", "Accept: text/csv"))

    wait_until(lambda: metric(ready, "weald_requests_total", route="/predict", status="200") == 3)
    assert metric(ready, "weald_predicted_rows_total") == 3
    assert ready.get("/models/penguins/drift").json()["n_rows"] == 3


def test_pipelined_requests_are_answered_in_order(ready):
    requests = [post(question()), post(question(model="absent")), post(question(rows=[ROW] * 2))]
    one_by_one = b"".join(exchange(ready, request)[0] for request in requests)

    assert exchange(ready, b"".join(requests))[0] == exchange(ready, *requests)[0] == one_by_one


@pytest.mark.usefixtures("ready")
def test_the_key_and_the_limit_on_a_body_hold(make_client):
    client, key = make_client(api_key=KEY, max_body_bytes=100), f"Authorization: Bearer {KEY}"
    exchange(client, post(question(), "/predict", key))  # loads the model

    assert exchange(client, post(question(), "/predict", key))[1]
    assert exchange(client, post(question()))[0].startswith(b"HTTP/1.1 401")
    assert exchange(client, post(question(rows=[ROW] * 3), "/predict", key))[0].startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("hosts", [b"", b"Host: example.org\r\nHost: localhost\r\n"])
def test_a_request_needs_exactly_one_host_however_it_arrives(ready, hosts):
    request = post(question()).replace(b"Host: localhost\r\n", hosts)

    for pieces in [request], [request[:-1]]:
        assert exchange(ready, *pieces)[0].startswith(b"HTTP/1.1 400")
