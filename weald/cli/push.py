"""`weald push`, which needs only the client."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from weald.cli.messages import SERVICE_FAILED, complain, say
from weald.client import Client, ServiceError


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "A key is read from WEALD_API_KEY. Example: weald push churn.weald churn --url http://localhost:8000"
    )
    parser.add_argument("model", type=Path, metavar="MODEL", help="A model's file.")
    parser.add_argument("name", metavar="NAME", help="A name in use gets a new version.")
    parser.add_argument("--url", help="By default WEALD_URL, or else http://localhost:8000.")
    parser.add_argument("--json", action="store_true", help="Print the new version's card.")


def run(arguments: Namespace) -> int:
    try:
        with Client(arguments.url) as client:
            card = client.push(arguments.model, arguments.name)
    except ServiceError as error:
        return complain(error, SERVICE_FAILED)
    if arguments.json:
        print(card.model_dump_json(exclude_unset=True))
    else:
        say(f"Pushed {arguments.model} as {card.id}.")
    return 0
