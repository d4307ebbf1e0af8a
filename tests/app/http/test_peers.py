"""Without a key, the user who owns a loopback connection decides whether it is served."""

import os
import shutil
import socket
import subprocess

import pytest

from app.http import peers
from tests.app.helpers import train_constant
from tests.processes import NGINX, free_port, nginx

NOBODY = 65_534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can run a client as another user.")


@pytest.fixture
def proxy(tmp_path):
    """`proxy(server, directives)`: nginx in front of it. Started by root, its workers run as nobody."""
    if NGINX is None:
        pytest.skip("The test of a real proxy needs nginx.")

    def start(server, directives=""):
        port, passed_on = free_port(), f"location / {{ proxy_pass {server.url}; {directives} }}"
        site = f"server {{ listen 127.0.0.1:{port}; location = /up {{ return 200; }} {passed_on} }}"
        return nginx(tmp_path, port, site, ready="/up")

    return start


@pytest.mark.parametrize(
    "directives", ["", pytest.param('proxy_http_version 1.1; proxy_set_header Connection "";', marks=as_root)]
)
def test_without_a_key_nginx_is_refused(server, proxy, directives):
    train_constant(server.http, "m", "x")
    with proxy(server, directives) as front:
        replies = [front.http.get("/models/m/file"), front.http.delete("/models/m?all=true")]

    assert [reply.status_code for reply in replies] == [403, 403]
    assert "WEALD_API_KEY" in replies[0].json()["detail"]
    assert server.http.get("/models/m/file").status_code == 200


def test_with_a_key_nginx_is_served(start_server, proxy):
    with proxy(start_server(api_key="secret")) as front:
        assert front.http.get("/models").status_code == 401
        assert front.http.get("/models", headers={"Authorization": "Bearer secret"}).status_code == 200


@as_root
@pytest.mark.skipif(not shutil.which("curl"), reason="The other user's client is curl.")
def test_another_user_sees_only_what_is_public(server):
    def status(path):
        command = ["curl", "-qs", "--noproxy", "*", "-o", os.devnull, "-w", "%{http_code}", server.url + path]
        return subprocess.check_output(command, user=NOBODY, text=True)

    assert [status("/health"), status("/models")] == ["200", "403"]


@pytest.mark.parametrize("is_trusted", [peers.is_own_or_root, peers._is_among_own_processes])
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_connection_is_ours_only_while_we_hold_it(host, is_trusted):
    try:
        listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError:
        pytest.skip("This machine has no IPv6 loopback.")
    with listener:
        server = listener.getsockname()[:2]
        with socket.create_connection(server) as connection:
            client = connection.getsockname()[:2]
            assert is_trusted(client, server)

        assert not is_trusted(client, server)
        assert not is_trusted(server, (host, 1))
