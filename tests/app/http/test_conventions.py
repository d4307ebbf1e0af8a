"""What clients, proxies and browsers expect of any HTTP service."""

import socket

import pytest
from pydantic import ValidationError

from app.settings import Settings
from tests.app.helpers import TINY, post_head, train_constant

ROW = {"model": "m", "rows": [[1]]}
SITE = "https://site.example"


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        (["*/*"], "application/json"),
        (["text/*"], "text/csv"),
        (["application/json;q=0, */*"], "text/csv"),
        (["text/csv;q=0.5, */*"], "application/json"),
        (["text/csv", "image/png"], "text/csv"),
        (["nonsense"], "application/json"),
    ],
)
def test_accept_chooses_the_form_and_the_answer_says_so(client, accept, media_type):
    train_constant(client, "m", "x")
    reply = client.post("/predict", json=ROW, headers=[("Accept", line) for line in accept])

    assert (reply.headers["Content-Type"].split(";")[0], reply.headers["Vary"]) == (media_type, "Accept")


def test_a_trees_form_varies_with_accept(client, penguins):
    reply = client.get("/models/penguins/trees/0", headers={"Accept": "image/*"})

    assert (reply.headers["Content-Type"], reply.headers["Vary"]) == ("image/svg+xml", "Accept")


@pytest.mark.parametrize(
    "lines", [["wait=5", "respond-async"], ["respond-async", "wait=5"], ["a, Respond-Async"]]
)
def test_every_prefer_header_counts(client, lines):
    assert client.post("/train", json=TINY, headers=[("Prefer", line) for line in lines]).status_code == 202


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/models", "GET, POST"), ("/models/m", "GET, DELETE"), ("/models/m/aliases/a", "GET, PUT, DELETE")],
)
def test_a_405_lists_every_method_of_the_path(client, path, allowed):
    assert client.patch(path).headers["Allow"] == allowed


def test_a_trailing_slash_redirects_without_naming_a_scheme_or_host(client):
    reply = client.get("/models/?limit=1", follow_redirects=False)

    assert (reply.status_code, reply.headers["Location"]) == (307, "/models?limit=1")
    assert client.get("http://localhost//elsewhere.example/", follow_redirects=False).status_code == 404


def test_only_the_listed_sites_may_call_from_a_browser(make_client):
    client = make_client(cors_origins=f"{SITE}, http://localhost:3000")

    reply = client.post("/train", json=TINY, headers={"Origin": SITE, "Sec-Fetch-Site": "cross-site"})
    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (201, SITE)
    assert "Location" in reply.headers["Access-Control-Expose-Headers"]
    assert client.post("/train", json=TINY, headers={"Origin": "https://other.example"}).status_code == 403


def test_a_preflight_needs_no_key_and_any_site_needs_one(make_client):
    client = make_client(cors_origins="*", api_key="secret")
    asking = {"Access-Control-Request-Method": "DELETE", "Access-Control-Request-Headers": "authorization"}

    assert client.options("/models/m", headers={"Origin": SITE, **asking}).status_code == 200
    assert client.delete("/models/m", headers={"Origin": SITE}).status_code == 401
    with pytest.raises(ValidationError, match="WEALD_API_KEY"):
        Settings(cors_origins="*")


def test_an_offer_to_upgrade_is_declined_and_the_body_is_kept(server):
    train_constant(server.http, "m", "x")
    body = b'{"model": "m", "rows": [[1]]}'
    offer = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"]
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(post_head("/predict", len(body), *offer) + body)
        assert b'"predictions":["x"]' in connection.recv(4_096)
        connection.sendall(post_head("/predict", len(body), *offer, "Expect: 100-continue"))
        assert b" 100 " in connection.recv(4_096)
        connection.sendall(body)
        assert b'"predictions":["x"]' in connection.recv(4_096)


def test_an_idle_connection_is_closed_as_set(start_server):
    with socket.create_connection(("127.0.0.1", start_server(keep_alive_seconds=1).port)) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")

        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 200")  # which reads until it closes
