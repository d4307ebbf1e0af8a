"""Three replicas on PostgreSQL and S3: kills, the delay of a promotion, a rolling restart, and throughput.

python -m benchmarks.serving.replicas [kills] [promotions] [rolling] [throughput]
"""

import argparse
import json
import os
import random
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.serving.load import Request, load, on_core
from tests import backends
from tests.app.crashes import Writer
from tests.app.helpers import ASYNC, ask, long_training, train_constant
from tests.processes import ROOT, Server, free_port, nginx, weald

_KEY = "key-of-the-trial"
_AUTHORIZED = {"Authorization": f"Bearer {_KEY}"}


class Replicas:
    """Each keeps its port, and starts with an empty data folder, as a new container does."""

    def __init__(self, stack: ExitStack, folder: Path, settings: dict[str, str], count: int = 3) -> None:
        self._stack, self.folder, self._settings = stack, folder, settings
        self.ports = [free_port() for _ in range(count)]
        with ThreadPoolExecutor(count) as pool:  # together, so that they race to make the tables
            self.servers = list(pool.map(self._start, self.ports))

    def restart(self, index: int) -> None:
        self.servers[index] = self._start(self.ports[index])

    def _start(self, port: int) -> Server:
        own = self.folder / str(time.monotonic_ns())
        server = self._stack.enter_context(weald(own, port=port, api_key=_KEY, **self._settings))
        server.http.headers.update(_AUTHORIZED)
        return server


def survive_kills(replicas: Replicas, database: backends.Backend, n_kills: int) -> str:
    """An AssertionError says what was lost."""
    chance, writers = random.Random(0), [Writer(name) for name in "abc"]
    victims = [None if kill % 3 == 1 else chance.randrange(len(replicas.ports)) for kill in range(n_kills)]
    for victim in victims:
        stop = threading.Event()
        with ThreadPoolExecutor(len(writers)) as pool:
            servers = chance.choices(replicas.servers, k=len(writers))
            writing = [pool.submit(_write, *pair, stop) for pair in zip(writers, servers, strict=True)]
            try:
                time.sleep(chance.uniform(0.1, 1))
                (database if victim is None else replicas.servers[victim]).kill()
            finally:
                stop.set()
        for done in writing:
            done.result()
        database.start() if victim is None else replicas.restart(victim)
        for writer in writers:
            writer.check(chance.choice(replicas.servers).http)
    return (
        f"{n_kills} kills, {victims.count(None)} of them of the database, lost none of "
        f"{sum(writer.acknowledged for writer in writers):,} acknowledged writes and used no number twice."
    )


def _write(writer: Writer, server: Server, stop: threading.Event) -> None:
    try:
        writer.write_until_the_crash(server.http, stop.is_set)
    except httpx.HTTPStatusError as error:
        if error.response.status_code != 503:
            raise


def time_a_dead_job(replicas: Replicas) -> str:
    owner, other = replicas.servers[:2]
    job = owner.http.post("/train", json=long_training(), headers=ASYNC).headers["Location"]
    owner.kill()
    seconds = _seconds_until(lambda: other.http.get(job).json()["state"] == "failed")
    replicas.restart(0)
    return f"A killed replica's job was marked failed after {seconds:.0f} s."


def time_promotions(replicas: Replicas, count: int) -> str:
    delays = []
    for number in range(count):
        http = replicas.servers[number % len(replicas.servers)].http
        card = train_constant(http, "promoted", "x")
        http.put("/models/promoted/aliases/live", json={"version": card["version"]}).raise_for_status()
        delays.append(_seconds_until(lambda model=card["id"]: _all_answer_with(replicas, model)))
    return (
        f"All replicas answered with a newly promoted version after {statistics.median(delays):.2f} s "
        f"in the median of {count}, and {max(delays):.2f} s at worst."
    )


def _all_answer_with(replicas: Replicas, model: str) -> bool:
    return all(ask(each.http, "promoted@live").json().get("model") == model for each in replicas.servers)


def _seconds_until(condition: Callable[[], bool]) -> float:
    started = time.monotonic()
    while not condition():
        assert time.monotonic() < started + 120, "it never happened"
        time.sleep(0.01)
    return time.monotonic() - started


def restart_in_turn(replicas: Replicas, n_clients: int = 8) -> str:
    """Behind the nginx configuration of docker-compose.yml."""
    train_constant(replicas.servers[0].http, "rolled", "x")
    stop = threading.Event()

    def predict(url: str) -> Counter[object]:
        outcomes = Counter[object]()
        with httpx.Client(base_url=url, headers=_AUTHORIZED, timeout=60, trust_env=False) as http:
            while not stop.is_set():
                outcomes[ask(http, "rolled").status_code] += 1
        return outcomes

    with _proxy(replicas) as proxy, ThreadPoolExecutor(n_clients) as pool:
        clients = [pool.submit(predict, proxy.url) for _ in range(n_clients)]
        try:
            for index, server in enumerate(replicas.servers):
                server.process.terminate()
                server.process.wait()
                replicas.restart(index)
        finally:
            stop.set()
        outcomes = sum((client.result() for client in clients), Counter())
    assert set(outcomes) == {200}, outcomes
    return f"A rolling restart behind nginx failed none of {outcomes[200]:,} predictions."


@contextmanager
def _proxy(replicas: Replicas) -> Iterator[Server]:
    port, text = free_port(), (ROOT / "deploy" / "nginx.conf").read_text()
    upstream = "".join(f"server 127.0.0.1:{each} max_fails=0;" for each in replicas.ports)
    text = text.replace("server replica:8000 max_fails=0 resolve;", upstream)
    text = text.replace("resolver 127.0.0.11 valid=2s;", "").replace(
        "listen 8080", f"listen 127.0.0.1:{port}"
    )
    with nginx(replicas.folder, port, text, ready="/ready") as proxy:
        yield proxy


def compare_throughput(folder: Path, shared: dict[str, str], n_pairs: int) -> str:
    table = (ROOT / "examples" / "penguins.csv").read_bytes()
    row = ["Biscoe", 47.5, 15.0, 215, 5100, "male", 2008]
    body = json.dumps({"model": "penguins", "rows": [row]}).encode()
    request = Request("/predict", {"Content-Type": "application/json"}, body)
    with ExitStack() as stack:
        servers = [
            stack.enter_context(weald(folder / name, on_core(0), log_level="warning", **settings))
            for name, settings in (("local", {}), ("shared", shared))
        ]
        for server in servers:
            server.http.post("/train?name=penguins&target=species", content=table).raise_for_status()
        pairs = [[load(server, [request], 1)[0] for server in servers] for _ in range(n_pairs)]
    local, remote = map(statistics.median, zip(*pairs, strict=True))
    low, middle, high = statistics.quantiles(second / first for first, second in pairs)
    return (
        f"One row: {local:,.0f} a second with SQLite and {remote:,.0f} with PostgreSQL. "
        f"Their ratio in {n_pairs} alternating pairs: {middle:.3f}, with quartiles {low:.3f} and {high:.3f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving.replicas")
    parser.add_argument("trials", nargs="*", default=["kills", "promotions", "rolling", "throughput"])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--pairs", type=int, default=15)
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        database, s3 = (
            stack.enter_context(backends.running(kind)) for kind in (backends.Postgres, backends.S3)
        )
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(s3.variables)
        shared = {"database_url": database.new_database(), "storage_url": s3.new_prefix()}
        if "throughput" in arguments.trials:
            print(compare_throughput(folder, shared, arguments.pairs), flush=True)
        if set(arguments.trials) == {"throughput"}:
            return
        replicas = Replicas(stack, folder, shared)
        if "promotions" in arguments.trials:
            print(time_promotions(replicas, 30), flush=True)
        if "rolling" in arguments.trials:
            print(restart_in_turn(replicas), flush=True)
        if "kills" in arguments.trials:
            print(time_a_dead_job(replicas), flush=True)
            print(survive_kills(replicas, database, arguments.kills), flush=True)


if __name__ == "__main__":
    main()
