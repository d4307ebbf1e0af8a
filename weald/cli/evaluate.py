"""`weald evaluate`, which with `--against` is a gate for continuous integration."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from engine import ReadOptions
from weald.cli import flags
from weald.cli.messages import WORSE, say, say_scores, warn
from weald.model import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL TABLE [--against MODEL] [options]"
    parser.epilog = "Example: weald evaluate churn.weald test.csv --against old.weald"
    parser.add_argument("model", type=Path, metavar="MODEL", help="A model's file.")
    parser.add_argument("table", type=Path, metavar="TABLE", help="Rows with the target's column.")
    parser.add_argument(
        "--against",
        type=Path,
        metavar="MODEL",
        help="Exit with 1 if the model is clearly worse than this one.",
    )
    flags.add_json(parser)
    flags.add_fields(parser, ReadOptions)


def run(arguments: Namespace) -> int:
    model, fields = load(arguments.model), flags.given_fields(arguments, ReadOptions)
    scores = model.evaluate(arguments.table, **fields)
    paired = model.compare(load(arguments.against), arguments.table, **fields) if arguments.against else None
    if arguments.json:
        print(json.dumps(scores.model_dump() | ({"comparison": paired.model_dump()} if paired else {})))
    else:
        say_scores(str(arguments.model), scores)
        if paired:
            say(
                f"Against {arguments.against}: {paired.verdict}. The difference in {paired.metric} is "
                f"{paired.difference:+.4g} (95% interval {paired.low:+.4g} to {paired.high:+.4g})."
            )
        warn(scores.warnings)
    return WORSE if paired and paired.verdict == "worse" else 0
