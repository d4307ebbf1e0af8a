"""`weald export`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from weald.cli import flags
from weald.cli.messages import say
from weald.model import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Example: weald export churn.weald -o churn.onnx"
    parser.add_argument("model", type=Path, metavar="MODEL", help="A model's file.")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="The ONNX file to write."
    )


def run(arguments: Namespace) -> None:
    flags.refuse_overwriting(arguments.output, arguments.model)
    load(arguments.model).to_onnx(arguments.output)
    say(f"Saved {arguments.output}.")
