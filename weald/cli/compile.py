"""`weald compile`."""

from argparse import ArgumentParser, Namespace

import engine


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "NUMBA_CACHE_DIR says where the machine code is kept."


def run(arguments: Namespace) -> None:
    engine.compile_all()
