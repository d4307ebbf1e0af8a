"""kill -9 at random moments of training, promotion and deletion, and check what a restart finds.

python -m tests.app.crashes [ROUNDS]
"""

import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.processes import Server, weald

_ROWS = [[row * 7 % 101, row * 13 % 97] for row in range(200)]
_MOST_VERSIONS = 4


@dataclass
class Writer:
    """Changes one name, a request at a time, and remembers what the server acknowledged."""

    name: str
    labels: dict[int, str] = field(default_factory=dict)  # what each version answers for the first row
    live: int | None = None
    highest: int = 0
    acknowledged: int = 0
    in_doubt: tuple[str, object] | None = None  # the request that the crash cut off

    def write_until_the_crash(self, http: httpx.Client, is_over: Callable[[], bool] = lambda: False) -> None:
        with suppress(httpx.TransportError):
            while not is_over():
                self._train(http)
                self._promote(http, max(self.labels))
                while len(self.labels) > _MOST_VERSIONS:
                    self._delete(http, min(self.labels))

    def check(self, http: httpx.Client) -> None:
        listed = http.get("/models", params={"name": self.name}).json()["models"]
        versions = {model["version"] for model in listed}
        live = next((model["version"] for model in listed if model["aliases"]), None)
        self._settle_doubt(versions, live)
        assert (versions, live) == (self.labels.keys(), self.live), f"{self} but found {versions}, {live}"
        for version, label in self.labels.items():
            model = f"{self.name}@{version}"
            assert http.post("/predict", json={"model": model, "rows": _ROWS[:1]}).json()["predictions"] == [
                label
            ]
            http.get(f"/models/{model}/importance").raise_for_status()

    def _settle_doubt(self, versions: set[int], live: int | None) -> None:
        """A request without an answer may or may not have taken effect."""
        match self.in_doubt:
            case ("train", str(label)) if self.highest + 1 in versions:
                self.highest += 1
                self.labels[self.highest] = label
            case ("promote", version) if live == version:
                self.live = live
            case ("delete", int(version)) if version not in versions:
                del self.labels[version]
        self.in_doubt = None

    def _train(self, http: httpx.Client) -> None:
        label = f"{self.name}-{self.acknowledged}"
        labels = [label, *(f"class {row % 3}" for row in range(1, len(_ROWS)))]
        body = {"name": self.name, "rows": _ROWS, "labels": labels, "n_trees": 20, "bootstrap": False}
        card = self._send(http, ("train", label), "POST", "/train", body).json()
        assert card["version"] == self.highest + 1, "a number was skipped or used again"
        self.highest = card["version"]
        self.labels[self.highest] = label

    def _promote(self, http: httpx.Client, version: int) -> None:
        self._send(
            http, ("promote", version), "PUT", f"/models/{self.name}/aliases/live", {"version": version}
        )
        self.live = version

    def _delete(self, http: httpx.Client, version: int) -> None:
        self._send(http, ("delete", version), "DELETE", f"/models/{self.name}@{version}")
        del self.labels[version]

    def _send(
        self, http: httpx.Client, change: tuple[str, object], method: str, path: str, body: object = None
    ) -> httpx.Response:
        self.in_doubt = change
        reply = http.request(method, path, json=body).raise_for_status()
        self.in_doubt, self.acknowledged = None, self.acknowledged + 1
        return reply


def survive_crashes(folder: Path, rounds: int) -> int:
    """Return how many writes were acknowledged. An AssertionError says what was lost."""
    chance, writers = random.Random(0), [Writer(name) for name in ("a", "b", "c")]
    for round_ in range(rounds + 1):
        with weald(folder) as server:
            for writer in writers:
                writer.check(server.http)
            _check_leftovers(server, folder)
            if round_ < rounds:
                _crash(server, writers, after=chance.uniform(0, 0.4))
    return sum(writer.acknowledged for writer in writers)


def _crash(server: Server, writers: list[Writer], after: float) -> None:
    job = {"name": "job", "rows": _ROWS, "target": "x0", "n_trees": 2_000}
    server.http.delete("/models/job?all=true")
    with ThreadPoolExecutor(len(writers)) as pool:
        writing = [pool.submit(writer.write_until_the_crash, server.http) for writer in writers]
        try:
            time.sleep(after)
            server.http.post("/train", json=job, headers={"Prefer": "respond-async"}).raise_for_status()
            time.sleep(after / 4)
        finally:
            server.kill()
    for done in writing:
        done.result()


def _check_leftovers(server: Server, folder: Path) -> None:
    files = list((folder / "data" / "models").iterdir())
    assert len(files) == 2 * server.http.get("/models").json()["total"], "a file belongs to no version"
    states = {job["state"] for job in server.http.get("/jobs").json()["jobs"]}
    assert states <= {"succeeded", "failed"}, "a job outlived its process"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        n_rounds = int(sys.argv[1]) if sys.argv[1:] else 50
        n_writes = survive_crashes(Path(scratch), n_rounds)
    print(f"{n_rounds} crashes lost none of {n_writes:,} acknowledged writes.")
