"""One POST /train, until the model is stored, over the engine's own time plus a bare parse of the body."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec
import polars as pl

import engine
from benchmarks import datasets
from benchmarks.measuring import command_line, figure, markdown, timed
from benchmarks.serving.contenders import frame_of
from tests.processes import Server, weald

SETS = ("wide", "fashion")
_MOST_CELLS = 12_000_000  # which keeps the run short
_ROUNDS = 3


class Format(NamedTuple):
    write: Callable[[pl.DataFrame], bytes]
    parse: Callable[[bytes], object]


class Result(NamedTuple):
    """Each time is the least of three, in seconds."""

    set_name: str
    format: str
    engine: float
    parse: float
    http: float

    @property
    def ratio(self) -> float:
        return self.http / (self.engine + self.parse)


def _write_json(frame: pl.DataFrame) -> bytes:
    return msgspec.json.encode({"columns": frame.columns, "rows": frame.rows()})


def _write_parquet(frame: pl.DataFrame) -> bytes:
    frame.write_parquet(file := BytesIO())
    return file.getvalue()


FORMATS = {
    "CSV": Format(lambda frame: frame.write_csv().encode(), pl.read_csv),
    "JSON": Format(_write_json, msgspec.json.decode),
    "Parquet": Format(_write_parquet, pl.read_parquet),
}


def from_csv(data_dir: Path) -> dict[str, float]:
    """The ratio for each wide table. Lower is better."""
    return {found.set_name: found.ratio for found in measure(data_dir, formats=("CSV",))}


def from_json(data_dir: Path) -> dict[str, float]:
    return {found.set_name: found.ratio for found in measure(data_dir, formats=("JSON",))}


def measure(
    data_dir: Path, set_names: Sequence[str] = SETS, formats: Sequence[str] = tuple(FORMATS)
) -> list[Result]:
    results = []
    with TemporaryDirectory() as folder, weald(Path(folder)) as server:
        for name in set_names:
            frame, options, engine_seconds = _case(name, data_dir)
            for form in formats:
                body = FORMATS[form].write(frame)
                parse_seconds = min(timed(partial(FORMATS[form].parse, body))[0] for _ in range(_ROUNDS))
                http_seconds = min(_seconds_over_http(server, options, body) for _ in range(_ROUNDS))
                results.append(Result(name, form, engine_seconds, parse_seconds, http_seconds))
    return results


def table(results: Sequence[Result]) -> str:
    """In Markdown."""
    rows = ([*found[:2], *map(figure, found[2:]), f"{found.ratio:.2f}x"] for found in results)
    return markdown(["Seconds", "Format", "`engine.train`", "A bare parse", "POST /train", "Ratio"], rows)


@cache
def _case(name: str, data_dir: Path) -> tuple[pl.DataFrame, dict[str, Any], float]:
    """The table, with whole numbers written as such; its options; and the engine's time on its array."""
    split = datasets.load(name, data_dir)
    n_rows = _MOST_CELLS // split.train_features.shape[1]
    features, labels = split.train_features[:n_rows], split.train_labels[:n_rows]
    options: dict[str, Any] = {"task": split.task, "categorical": split.categorical_names}
    frame = frame_of(features if (features % 1).any() else features.astype(int)).with_columns(y=labels)
    engine.warm_up()
    train = partial(engine.train, features, labels, **options)
    return frame, options, min(timed(train)[0] for _ in range(_ROUNDS))


def _seconds_over_http(server: Server, options: dict[str, Any], body: bytes) -> float:
    file = BytesIO(body)  # given as bytes, httpx would copy what is left after every write
    seconds, reply = timed(
        partial(server.http.post, "/train", params=options | {"target": "y"}, content=file)
    )
    server.http.delete(reply.raise_for_status().headers["location"]).raise_for_status()
    return seconds


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--formats", nargs="+", choices=list(FORMATS), default=list(FORMATS))
    arguments = parser.parse_args()
    print(table(measure(arguments.data_dir, arguments.sets, arguments.formats)))
