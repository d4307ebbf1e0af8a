"""`weald predict`, which holds one block of the file at a time."""

import json
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

import engine
from engine.errors import OptionError
from weald.cli import flags
from weald.cli.messages import say, warn
from weald.files import replacing
from weald.inputs import LIMITS, PredictFields
from weald.model import as_frame, load
from weald.progress import progress_bar

Columns = dict[str, Any]
_MOST_WARNINGS = 20  # each block may have its own


@dataclass
class _Outcome:
    n_rows: int = 0
    warnings: list[str] = field(default_factory=list)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL TABLE [-o FILE] [options]"
    parser.epilog = "Example: weald predict churn.weald new.csv --keep customer_id -o scored.csv"
    parser.add_argument("model", type=Path, metavar="MODEL", help="A model's file.")
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV and Parquet are read in blocks.")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="A .csv or .parquet. By default CSV is printed."
    )
    flags.add_json(parser)
    flags.add_threads(parser)
    flags.add_fields(parser, PredictFields)


def run(arguments: Namespace) -> None:
    output, outcome = arguments.output, _Outcome()
    _check_output(arguments)
    with engine.limit_threads(arguments.threads):
        blocks = _answer_blocks(arguments, outcome)
        if output is None:
            _write_csv(blocks, sys.stdout.buffer)
        else:
            with replacing(output) as file:
                (_write_parquet if output.suffix.lower() == ".parquet" else _write_csv)(blocks, file)
    if arguments.json:
        print(json.dumps(asdict(outcome)))
        return
    if output:
        say(f"Saved {output}: {outcome.n_rows:,} rows.")
    warn(outcome.warnings)


def _check_output(arguments: Namespace) -> None:
    flags.refuse_overwriting(output := arguments.output, arguments.model, arguments.table)
    if output is None and arguments.json:
        raise OptionError("--json prints a summary, so the predictions need -o.")
    if output and output.suffix.lower() not in ("", ".csv", ".parquet"):
        raise OptionError(f"The output is a .csv or a .parquet, not a {output.suffix}.")


def _answer_blocks(arguments: Namespace, outcome: _Outcome) -> Iterator[Columns]:
    model = load(arguments.model).core
    options = PredictFields.checked(flags.given_fields(arguments, PredictFields))
    is_printing = arguments.output is None and sys.stdout.isatty()
    with progress_bar("Predicting", False if is_printing else None) as show:
        for table, share in engine.read_blocks(arguments.table, options, model.schema.names, LIMITS):
            rows = model.encoder.encode(table, options.keep)
            answer = model.answer(rows.matrix, options, limits=LIMITS)
            answer.kept = rows.kept
            outcome.n_rows += len(rows.matrix)
            outcome.warnings = list(dict.fromkeys(outcome.warnings + rows.warnings + answer.warnings))[
                :_MOST_WARNINGS
            ]
            yield engine.answer_columns(answer, options.quantiles)
            show(share)


def _write_csv(blocks: Iterable[Columns], file: BinaryIO) -> None:
    for index, columns in enumerate(blocks):
        file.write(engine.write_csv(columns, with_header=not index))


def _write_parquet(blocks: Iterable[Columns], file: BinaryIO) -> None:
    """polars cannot append to a Parquet file, so the blocks wait on the same disk."""
    with tempfile.TemporaryDirectory(prefix=".weald-", dir=Path(file.name).parent) as folder:
        parts = []
        for index, columns in enumerate(blocks):
            as_frame(columns).write_parquet(part := Path(folder, str(index)))
            parts.append(pl.scan_parquet(part, glob=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(file)
