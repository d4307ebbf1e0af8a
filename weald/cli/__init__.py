"""The `weald` command. Only the chosen command's module is imported, since some take a second."""

import atexit
import gc
import os
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import weald
from weald.cli.messages import BAD_INPUT, INTERRUPTED, PIPE_CLOSED, complain

_COMMANDS = {
    "train": "Learn from a table, and save the model.",
    "predict": "Answer for each row of a file, which may be larger than memory.",
    "evaluate": "Score a model on labelled rows, or compare it with another.",
    "report": "Write a model's report as one HTML page.",
    "export": "Write a model as an ONNX file.",
    "push": "Add a model's file to a service.",
    "serve": "Start the service.",
    "copy": "Copy a service's models and catalogue, to move them or to back them up.",
    "compile": "Compile every kernel now, so that no later command or request has to.",
}
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_EXIT_CODES = (
    "Exit codes: 0 done, 1 worse than --against, 2 bad input, 3 the service failed or refused, 130 Ctrl-C."
)


def main(words: Sequence[str] | None = None) -> int:
    if words is None:
        words = sys.argv[1:]
        atexit.register(gc.freeze)  # or collecting the libraries' objects takes a fifth of a short command
    try:
        arguments = _parser(words[0] if words else None).parse_args(words)
        with _stopping_cleanly(() if words[0] == "serve" else _STOP_SIGNALS):  # the server has its own way
            code: int = arguments.run(arguments) or 0
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # as after `| head`. Python would complain as it flushes at its exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        return complain(f"{error.filename}: {error.strerror}." if error.filename else error, BAD_INPUT)
    except MemoryError:
        return complain("There is not enough memory for this.", BAD_INPUT)
    except Exception as error:  # not SystemExit, for which naming the next class would load the engine
        if not isinstance(error, weald.WealdError):
            raise
        return complain(error, BAD_INPUT)
    return code


@contextmanager
def _stopping_cleanly(signals: Sequence[signal.Signals]) -> Iterator[None]:
    """These act as Ctrl-C does, so that no draft of an output stays behind. One that is ignored stays so."""
    fatal = [number for number in signals if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _parser(chosen: str | None) -> ArgumentParser:
    parser = ArgumentParser(prog="weald", description="Random forests for tables.", epilog=_EXIT_CODES)
    parser.add_argument(
        "--version", action="version", version=weald.__version__ if chosen == "--version" else ""
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in _COMMANDS.items():
        own = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        if name == chosen:
            command = import_module(f"weald.cli.{name}")
            command.add_arguments(own)
            own.set_defaults(run=command.run)
    return parser
