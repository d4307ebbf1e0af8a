"""Drift and comparison on real tables: false alarms, changes caught, verdicts, and what counting costs."""

import json
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import psutil

import engine
from benchmarks.accuracy import tables
from benchmarks.datasets import to_polars
from benchmarks.measuring import command_line, markdown
from benchmarks.serving.load import Request, load, on_core
from tests.processes import ROOT, Server, free_port, serving

SETS = {"twenty": tables.TWENTY, "untouched": tables.UNTOUCHED}
_REPORTS = {30: 100, 100: 100, 1_000: 50, 10_000: 10, 1_000_000: 1}  # by the size of the batch
_CHANGED_ROWS, _NEW_SHARE, _MOST_CHANGED_COLUMNS = 1_000, 0.2, 8
_SEEDS, _ROUNDS, _SOAK_REQUESTS = 5, 15, 1_000_000
# The same process serves with and without counting, since two processes differ by more than it costs.
_SWITCHABLE_SERVER = """
import runpy, signal
from app.services.traffic import Traffic
for number, count in (signal.SIGUSR1, Traffic.count), (signal.SIGUSR2, lambda *_: None):
    signal.signal(number, lambda *_, count=count: setattr(Traffic, "count", count))
runpy.run_module("weald", run_name="__main__")
"""


class Case(NamedTuple):
    source: tables.Source
    training: pl.DataFrame
    held_out: pl.DataFrame

    def train(self, **options: Any) -> engine.Model:
        return engine.train(
            self.training, target=self.source.target, task=self.source.task, time="", **options
        )


def _draw(n_held_out: int, n_rows: int, random: np.random.Generator) -> np.ndarray:
    """Rows repeat only in a batch that is larger than the held-out part."""
    return random.choice(n_held_out, n_rows, replace=n_rows > n_held_out)


def _alarms(model: engine.Model, held_out: pl.DataFrame, n_rows: int, random: np.random.Generator) -> int:
    """Rows are encoded once and not answered, which a million of them would take long for."""
    reference, encoder, named = engine.reference_of(model), model.encoder, 0
    counts = np.array([reference.new_counts()] * len(held_out))
    rows = encoder.encode(engine.Table.of(held_out))
    for own, row in zip(counts, rows.matrix, strict=True):
        reference.count(own, row[None], None)
    for name in rows.unseen or ():
        is_nan = np.isnan(rows.matrix[:, model.schema.spans[model.schema.names.index(name)].start])
        for at in np.flatnonzero(is_nan & held_out[name].is_not_null().to_numpy()):
            reference.add_unseen(counts[at], {name: 1})
    for _ in range(_REPORTS[n_rows]):
        times = np.bincount(_draw(len(held_out), n_rows, random), minlength=len(held_out))
        named += bool(engine.report_drift(reference, times @ counts, 0).drifted)
    return named


def _changes(model: engine.Model, case: Case, random: np.random.Generator) -> Iterator[tuple[str, bool]]:
    """For each of the most important columns and each change, whether that column alone is named."""
    types = {column.name: column.type for column in model.schema.columns}
    for name in list(model.summary.importance)[:_MOST_CHANGED_COLUMNS]:
        batch = case.held_out[_draw(len(case.held_out), _CHANGED_ROWS, random)]
        changes = {"null": pl.lit(None, batch[name].dtype)}
        if types[name] == "numeric":
            deviation = np.nanstd(case.training[name].cast(float).to_numpy())
            changes["shift"] = pl.col(name) + random.choice([-0.5, 0.5]) * deviation
        elif types[name] == "categorical":
            is_new = pl.Series(random.random(len(batch)) < _NEW_SHARE)
            changes["category"] = pl.when(is_new).then(pl.lit("brand new")).otherwise(pl.col(name).cast(str))
        for kind, change in changes.items():
            rows = model.encoder.encode(engine.Table.of(batch.with_columns(change.alias(name))))
            yield kind, engine.drift(model, rows).drifted == [name]


def alarms(cases: list[Case]) -> str:
    lines, totals, kinds = [], Counter[Any](), ("shift", "null", "category")
    for case in cases:
        model, random = case.train(n_trees=20), np.random.default_rng(0)
        own = Counter[Any]({n_rows: _alarms(model, case.held_out, n_rows, random) for n_rows in _REPORTS})
        own.update({("of", n_rows): n_reports for n_rows, n_reports in _REPORTS.items()})
        for kind, is_named_alone in _changes(model, case, random):
            own.update({kind: int(is_named_alone), ("of", kind): 1})
        totals.update(own)
        lines.append((case.source.name, own))
    return markdown(
        ["Table", *(f"Alarms at {n_rows:,}" for n_rows in _REPORTS), *(f"Caught: {kind}" for kind in kinds)],
        (
            [name, *(f"{own[key]}/{own['of', key]}" for key in (*_REPORTS, *kinds))]
            for name, own in [*lines, ("All", totals)]
        ),
    )


def seeds(cases: list[Case]) -> str:
    """Also a forest of five trees, which a useful verdict calls worse."""
    lines = []
    for case in cases:
        models, weak = [case.train(seed=seed) for seed in range(_SEEDS)], case.train(n_trees=5)
        data = weak.encoder.encode_labelled(engine.Table.of(case.held_out))
        pairs = [engine.compare_paired(one, data, other, data) for one, other in combinations(models, 2)]
        n_unclear = sum(pair.verdict == "unclear" for pair in pairs)
        lines.append(
            [
                case.source.name,
                n_unclear,
                len(pairs),
                engine.compare_paired(weak, data, models[0], data).verdict,
            ]
        )
    total = ["All", sum(line[1] for line in lines), sum(line[2] for line in lines), ""]
    return markdown(["Table", "Unclear", "Pairs of seeds", "Five trees"], [*lines, total])


@contextmanager
def _server() -> Iterator[tuple[Server, Path]]:
    with TemporaryDirectory() as name:
        port, folder = free_port(), Path(name)
        command = [*on_core(0), sys.executable, "-c", _SWITCHABLE_SERVER, "serve"]
        variables = {"WEALD_PORT": str(port), "WEALD_DATA_DIR": f"{name}/data"}
        with serving(command, port, folder, variables) as server:
            yield server, folder / "data"


def _requests(server: Server, frame: pl.DataFrame, target: str) -> dict[str, Request]:
    server.http.post(f"/train?name=m&target={target}", content=frame.write_csv()).raise_for_status()
    rows = frame.drop(target).sample(1_000, with_replacement=True, seed=0)
    bodies = {"1 row": rows[:1], "1,000 rows": rows}
    return {
        name: Request("/predict", {}, json.dumps({"model": "m", "rows": some.rows()}).encode())
        for name, some in bodies.items()
    }


def _processor_seconds(server: Server, request: Request, counts: bool) -> float:
    """For each request. Other work on the machine changes this less than it does the rate."""
    server.process.send_signal(signal.SIGUSR1 if counts else signal.SIGUSR2)
    threads = Path(f"/proc/{server.process.pid}/task")

    def used() -> int:
        return sum(int(file.read_text().split()[0]) for file in threads.glob("*/schedstat"))

    before, (rate, _) = used(), load(server, [request], 1)
    seconds = (used() - before) / 1e9
    server.http.get("/models/m/drift").raise_for_status()  # stores the last counts, before the next round
    return seconds / rate


def cost(data_dir: Path) -> str:
    lines = []
    with _server() as (server, _):
        for file, target in (ROOT / "examples" / "penguins.csv", "species"), (data_dir / "spam.csv", "type"):
            for name, request in _requests(
                server, pl.read_csv(file, null_values="NA", infer_schema_length=None), target
            ).items():
                rounds = [
                    [_processor_seconds(server, request, counts) for counts in (False, True)]
                    for _ in range(_ROUNDS)
                ]
                without, ratio = median(off for off, _ in rounds), median(off / on for off, on in rounds)
                lines.append([file.stem, name, f"{without * 1e6:,.0f}", f"{1 - ratio:.1%}"])
    return markdown(["Table", "Request", "Microseconds without counting", "Throughput lost"], lines)


def soak() -> str:
    lines, n_rows = [], 0
    with _server() as (server, folder):
        request = _requests(
            server, pl.read_csv(ROOT / "examples" / "penguins.csv", null_values="NA"), "species"
        )["1 row"]
        while n_rows < _SOAK_REQUESTS:
            load(server, [request], 10)
            n_rows = server.http.get("/models/m/drift").json()["n_rows"]
            memory = psutil.Process(server.process.pid).memory_info().rss
            sizes = {file.name: file.stat().st_size for file in folder.rglob("*") if file.is_file()}
            log = sum(size for name, size in sizes.items() if name.endswith("-wal"))
            lines.append(
                [f"{n_rows:,}", f"{memory / 2**20:.1f}", (sum(sizes.values()) - log) // 2**10, log // 2**10]
            )
    return markdown(["Requests", "Memory (MiB)", "Data folder (KiB)", "SQLite's log (KiB)"], lines)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("parts", nargs="*", default=["alarms", "seeds", "cost", "soak"])
    parser.add_argument("--tables", choices=list(SETS), default="untouched")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part in ("alarms", "seeds"):
            chosen = [
                Case(source, *map(to_polars, tables.split(source, arguments.data_dir)))
                for source in SETS[arguments.tables]
            ]
            text = (alarms if part == "alarms" else seeds)(chosen)
        else:
            text = cost(arguments.data_dir) if part == "cost" else soak()
        print(text, end="\n\n", flush=True)
