"""The large, slow and rude requests that the soak mixes."""

import http.client
import json
import random
import socket
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np
import polars as pl

from tests.app.helpers import as_parquet, post_head
from tests.processes import Server

Outcome = int | str  # a status, or what the client did instead of waiting for one
HUNG_UP = "hung up"
EXPLAIN = "/predict?model=deep&explain=true"
TRAIN = "/train?target=y&min_samples_leaf=1&n_trees="


def table(n_rows: int, n_columns: int, decimals: int = 4) -> pl.DataFrame:
    features = np.random.default_rng(n_rows).random((n_rows, n_columns)).round(decimals)
    frame = pl.DataFrame(features, [f"x{index}" for index in range(n_columns)])
    return frame.with_columns(y=pl.col("x0") + pl.col("x1").sin() * pl.col("x2").reverse())


def as_csv(frame: pl.DataFrame) -> bytes:
    return frame.write_csv().encode()


class Mix:
    """Trains the models that it needs: `wide`, `deep`, and the large `big`."""

    def __init__(self, server: Server) -> None:
        self._port = server.port
        self.training, self.to_explain = as_csv(table(20_000, 4)), as_csv(table(19_000, 4))
        for path, body in (
            ("/train?target=y&name=wide", as_csv(table(2_000, 28))),
            (f"{TRAIN}100&name=deep", self.training),
            (f"{TRAIN}100&name=big", as_csv(table(60_000, 4))),
        ):
            server.http.post(path, content=body).raise_for_status()
        self.file_bytes = server.http.get("/models/big").json()["file_bytes"]
        self._file = server.http.get("/models/deep/file").content
        self.large_csv = as_csv(table(167_000, 28, decimals=15))  # 84 MiB
        self._long_csv = b"x0,x1,x2,x3\n" + b"1,0,1,0\n" * 1_200_000
        self._parquet = as_parquet(table(100_000, 28))
        self._json = json.dumps({"rows": table(10_000, 28).drop("y").rows()}).encode()
        self._few = as_csv(table(20, 4))

    def kinds(self) -> dict[str, Callable[[], Outcome]]:
        return {
            "predict, 84 MiB of CSV": lambda: self._ask("POST", "/predict?model=wide", self.large_csv),
            "predict, 1,200,000 rows": lambda: self._ask("POST", "/predict?model=deep", self._long_csv),
            "predict, Parquet": lambda: self._ask("POST", "/predict?model=wide", self._parquet),
            "predict, JSON": lambda: self._ask("POST", "/predict?model=wide", self._json),
            "explain": lambda: self._ask("POST", EXPLAIN, self._few),
            "train": lambda: self._add(f"{TRAIN}50", self.training),
            "upload": lambda: self._add("/models", self._file),
            "download": lambda: self._ask("GET", "/models/big/file"),
            "hang up on explain": lambda: self._hang_up(EXPLAIN, self.to_explain),
            "hang up on train": lambda: self._hang_up(f"{TRAIN}200", self.training),
            "stall an upload": lambda: self._stall(post_head(f"{TRAIN}1", 10**8) + self.large_csv[:1_000]),
            "stall a download": lambda: self._stall(
                b"GET /models/big/file HTTP/1.1\r\nHost: localhost\r\n\r\n"
            ),
        }

    def send(self, request: bytes) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self._port))
        connection.sendall(request)
        return connection

    def _ask(self, method: str, path: str, body: bytes | None = None) -> int:
        return self._exchange(method, path, body).status

    def _add(self, path: str, body: bytes) -> int:
        reply = self._exchange("POST", path, body)
        return self._ask("DELETE", reply.headers["Location"]) if reply.status == 201 else reply.status

    def _exchange(self, method: str, path: str, body: bytes | None) -> http.client.HTTPResponse:
        """With http.client, which takes far less of the shared processors than httpx."""
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=600)) as connection:
            connection.request(method, path, body)
            reply = connection.getresponse()
            while reply.read(2**20):
                pass
            return reply

    def _hang_up(self, path: str, body: bytes) -> Outcome:
        return self._stall(post_head(path, len(body)) + body, most_seconds=3)

    def _stall(self, request: bytes, most_seconds: float = 10) -> Outcome:
        with self.send(request):
            time.sleep(random.uniform(0, most_seconds))
        return HUNG_UP
