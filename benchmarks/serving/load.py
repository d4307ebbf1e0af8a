"""Load from wrk, on one core, against a server on another."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.processes import Server

CONNECTIONS = 8


class Request(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes

    def as_http(self) -> bytes:
        headers = {"Host": "localhost", "Content-Length": len(self.body), **self.headers}
        lines = [f"POST {self.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        return "\r\n".join([*lines, "", ""]).encode() + self.body


def on_core(which: int) -> list[str]:
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[which])]


def load(server: Server, requests: list[Request], seconds: int) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of latency in milliseconds."""
    _send_one(server, requests[0])  # which also warms the server up
    with TemporaryDirectory() as folder:
        files = [Path(folder, str(index)) for index in range(len(requests))]
        for file, request in zip(files, requests, strict=True):
            file.write_bytes(request.as_http())
        options = [
            "-t1",
            f"-c{CONNECTIONS}",
            f"-d{seconds}",
            "--timeout=60",
            "-s",
            Path(__file__).with_suffix(".lua"),
        ]
        printed = subprocess.check_output(
            [*on_core(-1), "wrk", *options, server.url, "--", *files], text=True
        )
    _send_one(server, requests[0])  # waits for the requests that wrk left behind
    rate, p99, failed = map(float, printed.splitlines()[-1].split())
    if failed:
        raise RuntimeError(f"{failed:.0f} requests failed:\n{printed}")
    return rate, p99


def _send_one(server: Server, request: Request) -> None:
    reply = server.http.post(request.path, headers=request.headers, content=request.body)
    if not reply.is_success:
        raise RuntimeError(f"{request.path} answered {reply.status_code}: {reply.text:.500}")
