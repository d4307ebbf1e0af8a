"""Time, memory and Markdown, as all the benchmarks take them."""

import argparse
import ctypes
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np


def timed[Outcome](work: Callable[[], Outcome]) -> tuple[float, Outcome]:
    start = time.perf_counter()
    outcome = work()
    return time.perf_counter() - start, outcome


def run_times(work: Callable[[], object], budget: float, least_runs: int) -> list[float]:
    times: list[float] = []
    while len(times) < least_runs or sum(times) < budget:
        times.append(timed(work)[0])
    return times


def best_seconds(work: Callable[[], object], budget: float = 1.0) -> float:
    """The least of at least two runs, and of as many as fit in `budget` seconds."""
    return min(run_times(work, budget, least_runs=2))


def _status_bytes(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def peak_bytes[Outcome](work: Callable[[], Outcome]) -> tuple[int, Outcome]:
    """How far the process's resident memory rises during `work`. Needs Linux, with glibc."""
    ctypes.CDLL("libc.so.6").malloc_trim(0)  # or `work` could hide in memory that was freed before it
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before, outcome = _status_bytes("VmRSS"), work()
    return _status_bytes("VmHWM") - before, outcome


def in_new_process[Outcome](work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """So that no library inherits another's memory or idle threads."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def figure(value: float | None) -> str:
    """To three significant digits."""
    return "" if value is None else f"{value:,.0f}" if value >= 999.5 else f"{value:#.3g}".rstrip(".")


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data-dir", type=Path, default=Path(), help="the folder of the public CSV files")
    return parser
