"""Times the way from a CSV's bytes to the engine's matrix, beside a bare `polars.read_csv`."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measuring import best_seconds, figure, in_new_process, markdown, peak_bytes
from engine.data import Dataset, ReadOptions, prepare
from engine.limits import Limits
from engine.options import ColumnOptions
from engine.readers import read_body


def mixed_table(n_rows: int) -> pl.DataFrame:
    """Ten decimal columns (two with blanks), four whole, four of text, a date and the label."""
    random = np.random.default_rng(0)

    def words(stem: str, count: int) -> pl.Series:
        return pl.Series([f"{stem} {index}" for index in range(count)]).gather(
            random.integers(0, count, n_rows)
        )

    decimals = random.normal(100, 30, (10, n_rows)).round(4)
    decimals[:2][random.random((2, n_rows)) < 0.05] = np.nan
    columns = {f"amount{index}": pl.Series(values, nan_to_null=True) for index, values in enumerate(decimals)}
    columns |= {f"count{index}": pl.Series(random.integers(0, 10_000, n_rows)) for index in range(4)}
    columns |= {f"kind{count}": words("kind", count) for count in (3, 12, 50, 1_000)}
    columns["day"] = pl.Series(random.integers(18_000, 20_000, n_rows)).cast(pl.Date)
    return pl.DataFrame(columns | {"label": words("class", 3)})


def to_matrix(body: bytes) -> Dataset:
    upload = read_body(body, content_type="text/csv", filename=None, limits=Limits())
    return prepare(upload.table(ReadOptions(), ["label"]), ColumnOptions(), target="label")


READERS: dict[str, Callable[[bytes], object]] = {"polars": pl.read_csv, "weald": to_matrix}


def measure(reader: str, path: Path) -> tuple[float, float]:
    """The best time, and the peak memory in MB of one reading, beyond the body itself."""
    read, body = READERS[reader], path.read_bytes()
    read(body[: body.index(b"\n", 20_000) + 1])  # loads what the first call loads
    peak = peak_bytes(partial(read, body))[0]
    return best_seconds(partial(read, body), 3), peak / 1e6


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for n_rows in 100_000, 1_000_000:
            mixed_table(n_rows).write_csv(path)
            (bare, bare_peak), (ours, our_peak) = (in_new_process(measure, name, path) for name in READERS)
            figures = path.stat().st_size / 1e6, bare, ours, ours / bare, bare_peak, our_peak
            rows.append([f"{n_rows:,}", *map(figure, figures)])
    header = ["Rows x 20", "CSV, MB", "polars, s", "Weald, s", "Ratio", "polars, peak MB", "Weald, peak MB"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
