"""`weald report`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from weald.cli import flags
from weald.cli.messages import say
from weald.files import write_file
from weald.model import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Example: weald report churn.weald -o report.html"
    parser.add_argument("model", type=Path, metavar="MODEL", help="A model's file.")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="By default the page is printed.")
    parser.add_argument(
        "--json", action="store_true", help="Print the model's card, and write a page only with -o."
    )


def run(arguments: Namespace) -> None:
    flags.refuse_overwriting(output := arguments.output, arguments.model)
    model, title = load(arguments.model), arguments.model.stem
    if output:
        write_file(output, model.report(title).encode())
    if arguments.json:
        print(model.card.model_dump_json())
    elif output:
        say(f"Saved {output}.")
    else:
        sys.stdout.buffer.write(model.report(title).encode())
