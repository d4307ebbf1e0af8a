"""Times the way from a CSV's bytes to the engine's matrix, beside a bare `polars.read_csv`."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from app.tables import TableLimits, read_body
from engine.columns import Dataset, ReadOptions, prepare
from engine.options import ColumnOptions

REPEATS = 7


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
    upload = read_body(body, content_type="text/csv", filename=None, limits=TableLimits())
    return prepare(upload.table(ReadOptions(), ["label"]), ColumnOptions(), target="label")


READERS: dict[str, Callable[[bytes], object]] = {"polars": pl.read_csv, "weald": to_matrix}


def peak_bytes() -> int:
    """Linux hands `ru_maxrss` down from the parent process, so its own figure is read where there is one."""
    status = Path("/proc/self/status")
    if status.exists():
        return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(reader: str, path: Path) -> tuple[float, int]:
    """The best time, and the peak memory of one reading beyond the body itself."""
    read, body = READERS[reader], path.read_bytes()
    read(body[: body.index(b"\n", 20_000) + 1])  # loads what the first call loads
    before, times, peaks = peak_bytes(), [], []
    for _ in range(REPEATS):
        start = time.perf_counter()
        read(body)
        times.append(time.perf_counter() - start)
        peaks.append(peak_bytes() - before)
    return min(times), peaks[0]


def measure_apart(reader: str, path: Path) -> tuple[float, int]:
    command = [sys.executable, "-m", "benchmarks.reading", "--measure", reader, str(path)]
    seconds, peak = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure[0], Path(arguments.measure[1]))))
        return
    print(
        "| Rows x 20 | CSV, MB | polars.read_csv, s | Weald, s | Ratio | polars, peak MB | Weald, peak MB |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for n_rows in (arguments.rows // 10, arguments.rows):
            mixed_table(n_rows).write_csv(path)
            (bare, bare_peak), (ours, our_peak) = (measure_apart(reader, path) for reader in READERS)
            print(
                f"| {n_rows:,} | {path.stat().st_size / 1e6:.0f} | {bare:.3f} | {ours:.3f} "
                f"| {ours / bare:.1f}x | {bare_peak / 1e6:.0f} | {our_peak / 1e6:.0f} |"
            )


if __name__ == "__main__":
    main()
