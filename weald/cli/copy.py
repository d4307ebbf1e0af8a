"""`weald copy`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from app.cli import read_settings
from app.errors import OutageError
from app.store.copying import copy_store
from app.store.location import Location
from weald.cli.messages import BAD_INPUT, SERVICE_FAILED, complain, say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--from", dest="source", type=Path, metavar="FOLDER", help="The data folder to read.")
    parser.add_argument("--to", dest="target", type=Path, metavar="FOLDER", help="A new data folder to fill.")
    parser.epilog = (
        "The side that you leave out is the one that `weald serve` would use, "
        "by WEALD_DATABASE_URL, WEALD_STORAGE_URL and WEALD_DATA_DIR."
    )


def run(arguments: Namespace) -> int:
    folders = arguments.source, arguments.target
    if not any(folders):
        return complain("Give --from, --to or both.", BAD_INPUT)
    source, target = (
        Location.of_folder(folder) if folder else Location.of_settings(read_settings()) for folder in folders
    )
    try:
        versions = copy_store(source, target)
    except OutageError as error:
        return complain(error, SERVICE_FAILED)
    say(f"Versions copied: {len(versions):,}. Aliases: {sum(len(each.aliases) for each in versions):,}.")
    return 0
