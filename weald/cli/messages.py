"""What commands print for a person, and their exit codes."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

WORSE, BAD_INPUT, SERVICE_FAILED, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141
_SCORES = {
    "accuracy": "Accuracy",
    "auc": "AUC",
    "average_precision": "Average precision",
    "log_loss": "Log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R2",
}


def say(text: str) -> None:
    print(_printable(text))


def note(text: str) -> None:
    """On standard error, which leaves standard output to the result."""
    print(_printable(text), file=sys.stderr)


def complain(error: object, code: int) -> int:
    note(f"weald: {error}")
    return code


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def say_scores(title: str, scores: Any) -> None:
    found = {label: value for name, label in _SCORES.items() if (value := getattr(scores, name)) is not None}
    lines = {
        label: f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.4g}" for label, value in found.items()
    }
    if lines and scores.baseline is not None:
        lines[next(iter(lines))] += f"  (a constant guess has {scores.baseline:.4g})"
    say_table(f"{title}, on {scores.n_rows:,} rows:", lines)


def say_table(title: str, lines: Mapping[str, str]) -> None:
    say(title)
    width = max(map(len, lines), default=0)
    for name, value in lines.items():
        say(f"  {name:{width}}  {value}")


def _printable(text: str) -> str:
    """A column's name must not break the line, or steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
