"""Each main feature through each interface, from a CSV file to the answer, on a small and a large table."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import weald
from benchmarks.datasets import from_r
from benchmarks.measuring import best_seconds, figure, markdown
from tests import processes

TABLES = {"palmerpenguins/penguins": "species", "ggplot2/diamonds": "price"}
FEATURES = ("Train", "Predict", "Explain", "Evaluate")
_MOST_EXPLAINED_ROWS = 200
Calls = list[Callable[[], object]]  # one for each feature. Each needs only that the first has been made.


class Case(NamedTuple):
    table: Path
    explained: Path  # its first rows
    target: str
    server: processes.Server


def library(case: Case) -> Calls:
    train = partial(weald.train, case.table, target=case.target, progress=False)
    model = train()
    return [
        train,
        partial(model.answer, case.table),
        partial(model.explain, case.explained),
        partial(model.evaluate, case.table),
    ]


def command_line(case: Case) -> Calls:
    """Each call starts Python, and loads the engine and the model."""

    def command(*words: object) -> Callable[[], object]:
        line = [sys.executable, "-m", "weald", *map(str, words)]
        return partial(subprocess.run, line, check=True, capture_output=True)

    model = case.table.with_suffix(".weald")
    return [
        command("train", case.table, "--target", case.target, "-o", model),
        command("predict", model, case.table),
        command("predict", model, case.explained, "--explain"),
        command("evaluate", model, case.table),
    ]


def client(case: Case) -> Calls:
    service = weald.Client(case.server.url, trust_env=False)
    return [
        partial(service.train, case.table, target=case.target, name="m", progress=False),
        partial(service.predict, "m", case.table),
        partial(service.predict, "m", case.explained, explain=True),
        partial(service.evaluate, "m", case.table),
    ]


def http(case: Case) -> Calls:
    """The answer is received, but not parsed."""

    def post(path: str, file: Path) -> None:
        with file.open("rb") as content:
            case.server.http.post(path, content=content).raise_for_status()

    return [
        partial(post, f"/train?name=m&target={case.target}", case.table),
        partial(post, "/predict?model=m", case.table),
        partial(post, "/predict?model=m&explain=true", case.explained),
        partial(post, "/models/m/evaluate", case.table),
    ]


INTERFACES = {"Library": library, "Command line": command_line, "Client": client, "HTTP": http}


def measure(name: str, folder: Path, server: processes.Server) -> Iterator[list[str]]:
    frame, case = from_r(name), Case(folder / "table.csv", folder / "explained.csv", TABLES[name], server)
    explained = frame.head(_MOST_EXPLAINED_ROWS)
    frame.write_csv(case.table)
    explained.write_csv(case.explained)
    times = [[best_seconds(call, 0.3) for call in calls(case)] for calls in INTERFACES.values()]
    for feature, *seconds in zip(FEATURES, *times, strict=True):
        n_rows = len(explained if feature == "Explain" else frame)
        yield [name, feature, f"{n_rows:,}", *(figure(1e3 * each) for each in seconds)]


def main() -> None:
    with TemporaryDirectory() as folder, processes.weald(Path(folder)) as server:
        rows = [row for name in TABLES for row in measure(name, Path(folder), server)]
    print(markdown(["Milliseconds", "Feature", "Rows", *INTERFACES], rows))


if __name__ == "__main__":
    main()
