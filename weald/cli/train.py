"""`weald train`."""

from argparse import ArgumentParser, Namespace
from itertools import islice
from pathlib import Path

from engine.results import Summary
from weald.cli import flags
from weald.cli.messages import say, say_scores, say_table, warn
from weald.files import replacing
from weald.inputs import TrainFields
from weald.training import train

_COLUMNS_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s TABLE --target COLUMN -o MODEL [options]"
    parser.epilog = "Example: weald train customers.csv --target churn -o churn.weald"
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV, Parquet, Arrow, JSON or a workbook.")
    parser.add_argument("--target", required=True, metavar="COLUMN", help="The column to predict.")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="The file to write."
    )
    parser.add_argument("--validation", type=Path, metavar="TABLE", help="A pruning set.")
    flags.add_json(parser)
    flags.add_threads(parser)
    flags.add_fields(parser, TrainFields)


def run(arguments: Namespace) -> None:
    flags.refuse_overwriting(arguments.output, arguments.table, arguments.validation)
    with replacing(arguments.output) as file:  # first, so that a wrong folder does not cost a training
        model = train(
            arguments.table,
            target=arguments.target,
            validation_rows=arguments.validation,
            threads=arguments.threads,
            **flags.given_fields(arguments, TrainFields),
        )
        file.write(model.to_bytes())
    if arguments.json:
        print(model.card.model_dump_json())
    else:
        _summarise(model.card, arguments.output)


def _summarise(card: Summary, output: Path) -> None:
    size = f"{card.n_rows:,} rows and {len(card.columns):,} columns"
    say(f"Saved {output}: {card.algorithm}, {card.task} of {card.target!r}, from {size}.")
    if card.oob:
        say_scores("Out of bag", card.oob)
    if card.forward:
        say_scores(f"Forward in {card.forward.column!r}", card.forward)
    leading = islice(card.importance.items(), _COLUMNS_SHOWN)
    say_table("Leading columns:", {name: f"{share:6.1%}" for name, share in leading})
    warn(card.warnings)
