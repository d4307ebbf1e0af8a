"""Start-up times, latency during a large training, and memory over rounds of train and delete.

python -m benchmarks.serving.steadiness
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks import datasets
from benchmarks.serving.contenders import as_parquet
from tests.processes import Server, weald

_PAUSE_SECONDS = 0.005


def seconds_to_start(folder: Path) -> list[float]:
    """Until /ready: with no compiled kernels, and then again."""
    seconds = []
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "kernels")):
        for _ in range(2):
            started = time.perf_counter()
            with weald(folder):
                seconds.append(time.perf_counter() - started)
    return seconds


def milliseconds_while_training(server: Server) -> np.ndarray:
    """Each is timed from when it was due, so that a stall counts against every request that it held up."""
    features, labels, _ = datasets.dense(500_000)
    server.http.post("/train?name=small&target=y", content=as_parquet(features[:5_000], labels[:5_000]))
    question, table = {"model": "small", "rows": features[:1].tolist()}, as_parquet(features, labels)
    latencies = []
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(server.http.post, "/train?target=y", content=_in_pieces(table))
        due = time.perf_counter()
        while not training.done():
            time.sleep(max(0, due - time.perf_counter()))
            server.http.post("/predict", json=question).raise_for_status()
            latencies.append(time.perf_counter() - due)
            due += _PAUSE_SECONDS
    training.result().raise_for_status()
    return 1_000 * np.array(latencies)


def _in_pieces(content: bytes) -> Iterator[bytes]:
    """Given all at once, httpx copies it over and over, and holds up the thread that measures."""
    return iter(partial(BytesIO(content).read, 2**16), b"")


def megabytes_over_rounds(server: Server, rounds: int = 200) -> list[float]:
    features, labels, _ = datasets.dense(5_000)
    table, sizes = as_parquet(features, labels), []
    for _ in range(rounds):
        server.http.post("/train?name=again&target=y", content=table).raise_for_status()
        server.http.post("/predict?model=again", content=table).raise_for_status()
        server.http.delete("/models/again").raise_for_status()
        sizes.append(psutil.Process(server.process.pid).memory_info().rss / 1e6)
    return sizes


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print(
            "Ready after {:.1f} s at the first start, and {:.1f} s at the second.".format(
                *seconds_to_start(folder)
            )
        )
        with weald(folder) as server:
            sizes = megabytes_over_rounds(server)
            print(
                "Memory after rounds of train and delete:",
                *(f"{n}: {sizes[n - 1]:.0f} MB" for n in (20, 50, 100, 150, 200)),
                sep="\n  ",
            )
            latencies = milliseconds_while_training(server)
            p50, p99, worst = np.percentile(latencies, [50, 99, 100])
            print(f"{len(latencies):,} one-row predictions while a forest learns from 500,000 x 28:")
            print(f"  median {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.1f} ms")


if __name__ == "__main__":
    main()
