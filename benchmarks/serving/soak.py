"""32 clients mix large, stalled and abandoned requests under a cap of 2 GiB. Exits with 1 if a check fails.

python -m benchmarks.serving.soak [--seconds 300]

Needs Linux and prlimit.
"""

import argparse
import http.client
import json
import os
import random
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.serving.mix import EXPLAIN, HUNG_UP, TRAIN, Mix, Outcome, as_csv, table
from tests.app.helpers import as_parquet, metric, post_head
from tests.processes import Server, weald

CAP_BYTES, N_CLIENTS, MOST_P99_MILLISECONDS, MOST_SECONDS_TO_STOP = 2 * 2**30, 32, 50, 1
_DONE, _TRY_AGAIN = {200, 204, HUNG_UP}, {429, 503}
_PAUSE_SECONDS = 0.05  # between the one-row predictions of each format
Check = tuple[bool, str]


def one_row_bodies() -> dict[str, bytes]:
    row = table(1, 28).drop("y")
    return {"JSON": json.dumps({"rows": row.rows()}).encode(), "CSV": as_csv(row), "Parquet": as_parquet(row)}


def time_one_row(port: int, body: bytes, seconds: float) -> list[float]:
    """Each is timed from when it was due, so that a stall counts against every request that it held up."""
    connection, milliseconds = http.client.HTTPConnection("127.0.0.1", port, timeout=60), []
    start = time.perf_counter() + random.uniform(0, _PAUSE_SECONDS)
    for due in np.arange(start, start + seconds, _PAUSE_SECONDS):
        time.sleep(max(0, due - time.perf_counter()))
        connection.request("POST", "/predict?model=wide", body)
        reply = connection.getresponse()
        if reply.status != 200 or not reply.read():
            raise RuntimeError(f"a one-row prediction got {reply.status}")
        milliseconds.append(1_000 * (time.perf_counter() - due))
    return milliseconds


def time_every_format(port: int, seconds: float) -> dict[str, list[float]]:
    with ThreadPoolExecutor() as pool:
        timings = {
            name: pool.submit(time_one_row, port, body, seconds) for name, body in one_row_bodies().items()
        }
    return {name: timing.result() for name, timing in timings.items()}


def keep_asking(mix: Mix, seed: int, deadline: float) -> list[tuple[str, Outcome]]:
    kinds, choose, outcomes = mix.kinds(), random.Random(seed).choice, []
    while time.monotonic() < deadline:
        kind = choose(list(kinds))
        try:
            outcome = kinds[kind]()
        except (OSError, http.client.HTTPException) as error:
            outcome = type(error).__name__
        outcomes.append((kind, outcome))
        if outcome not in _DONE:
            time.sleep(1)
    return outcomes


def check_mix(server: Server, mix: Mix, seconds: float) -> list[Check]:
    # The timing has a process of its own, so that it does not share the GIL with the other clients.
    # Those yield the processors to the service, as they would if they were on other machines.
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as timer,
        ThreadPoolExecutor(N_CLIENTS, initializer=os.nice, initargs=[19]) as pool,
    ):
        timer.submit(one_row_bodies).result()
        timing, deadline = timer.submit(time_every_format, server.port, seconds), time.monotonic() + seconds
        clients = [pool.submit(keep_asking, mix, seed, deadline) for seed in range(N_CLIENTS)]
    counts: dict[str, Counter[Outcome]] = defaultdict(Counter)
    for kind, outcome in (pair for client in clients for pair in client.result()):
        counts[kind][outcome] += 1
    for kind in mix.kinds():
        print(f"  {kind:26}", ", ".join(f"{outcome}: {n}" for outcome, n in counts[kind].most_common()))
    wrong = {outcome for seen in counts.values() for outcome in seen} - _DONE - _TRY_AGAIN
    starved = [kind for kind in mix.kinds() if not _DONE & counts[kind].keys()]
    return [
        (not wrong, f"every answer is a success, 429 or 503 (others: {wrong or 'none'})"),
        (not starved, f"every kind of request succeeds at times (never: {starved or 'none'})"),
        *([(False, str(timing.exception()))] if timing.exception() else _check_latency(timing.result())),
    ]


def _check_latency(timings: dict[str, list[float]]) -> Iterator[Check]:
    for name, milliseconds in timings.items():
        p50, p99, worst = np.percentile(milliseconds, [50, 99, 100])
        print(f"  {name:26} one row: median {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.0f} ms")
        yield p99 < MOST_P99_MILLISECONDS, f"one row of {name} has a p99 under {MOST_P99_MILLISECONDS} ms"


def check_hang_up(server: Server, mix: Mix, work: str, path: str, body: bytes) -> Check:
    """Four clients leave while the service is busy for them."""
    process = psutil.Process(server.process.pid)
    with ExitStack() as connections:
        for _ in range(4):
            connections.enter_context(mix.send(post_head(path, len(body)) + body))
        was_busy = process.cpu_percent(0.5) > 30
    left = time.perf_counter()
    while process.cpu_percent(0.1) > 20 and time.perf_counter() < left + 30:
        pass
    seconds = time.perf_counter() - left
    claim = f"a hang-up on {work} frees the processor within {MOST_SECONDS_TO_STOP} s"
    return (
        was_busy and seconds < MOST_SECONDS_TO_STOP,
        f"{claim} ({seconds:.2f} s{'' if was_busy else ', never busy'})",
    )


def check_process(server: Server) -> list[Check]:
    if server.process.poll() is not None:
        return [
            (False, f"the process lives (it ended with {server.process.returncode})\n{server.log()[-2_000:]}")
        ]
    peak = 1_024 * int(
        re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]
    )
    n_500s = metric(server.http, "weald_requests_total", status="500")
    failures = [line for line in server.log().splitlines() if " ERROR " in line]
    return [
        (True, "the process lives"),
        (peak <= CAP_BYTES, f"it stays within {CAP_BYTES >> 20:,} MiB (peak {peak >> 20:,} MiB resident)"),
        (
            not n_500s and not failures,
            "\n".join([f"it answers no 500 ({n_500s:.0f}) and logs no failure", *failures[:40]]),
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving.soak")
    parser.add_argument("--seconds", type=float, default=300)
    seconds = parser.parse_args().seconds
    with TemporaryDirectory() as folder, weald(Path(folder), ["prlimit", f"--data={CAP_BYTES}"]) as server:
        mix = Mix(server)
        server.http.post(EXPLAIN, content=as_csv(table(1, 4))).raise_for_status()  # compiles its kernel
        checks = [
            check_hang_up(server, mix, "explanations", EXPLAIN, mix.to_explain),
            check_hang_up(server, mix, "trainings", f"{TRAIN}200", mix.training),
            check_hang_up(server, mix, "large predictions", "/predict?model=big", as_csv(table(500_000, 4))),
        ]
        print(
            f"{N_CLIENTS} clients for {seconds:g} s. Downloads are {mix.file_bytes / 1e6:.0f} MB.", flush=True
        )
        checks += check_mix(server, mix, seconds) + check_process(server)
    for holds, claim in checks:
        print("PASS" if holds else "FAIL", claim)
    sys.exit(not all(holds for holds, _ in checks))


if __name__ == "__main__":
    main()
