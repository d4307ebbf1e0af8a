"""`weald serve`."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    from app import cli

    cli.add_arguments(parser)


def run(arguments: Namespace) -> None:
    from app import cli

    cli.serve(arguments)
