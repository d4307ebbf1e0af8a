"""The `weald` command."""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack

import uvicorn
from pydantic import ValidationError

import engine
from app import __version__
from app.http.auth import is_loopback, kept_key
from app.settings import Settings

_FLAGS = ("host", "port", "data_dir", "workers")


def main() -> None:
    arguments = _parser().parse_args()
    if arguments.command == "compile":
        engine.compile_all()
        return
    # Workers are new processes, which read their settings from the environment.
    for name in _FLAGS:
        if (value := getattr(arguments, name)) is not None:
            os.environ[f"WEALD_{name.upper()}"] = value
    _serve(_read_settings())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="weald", description="A random forest service.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    serve = commands.add_parser("serve", help="start the service", epilog="WEALD_* variables set the rest.")
    for name in _FLAGS:
        field = Settings.model_fields[name]
        serve.add_argument(
            f"--{name.replace('_', '-')}", help=f"{field.description} Default: {field.default}"
        )
    commands.add_parser("compile", help="compile every kernel now, so that no start or request has to")
    return parser


def _read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        sys.exit(
            "\n".join(f"WEALD_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        )


def _serve(settings: Settings) -> None:
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings.api_key is None and not is_loopback(settings.host):
            _use_kept_key(settings)
    except OSError as error:
        sys.exit(f"The data folder {settings.data_dir} cannot be used ({error.strerror}). See --data-dir.")
    with ExitStack() as stack:
        if settings.workers > 1 and "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="weald-")
            )
        uvicorn.run(
            "app.main:app",
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            timeout_graceful_shutdown=settings.drain_seconds,
            # Parsing a large body can keep a worker from answering its parent for longer than the default.
            timeout_worker_healthcheck=120,
            log_level=settings.log_level,
            access_log=False,  # the middleware keeps one, without queries
            proxy_headers=False,
            server_header=False,
            http="app.http.sockets:GatheringProtocol",
            ws="none",
        )


def _use_kept_key(settings: Settings) -> None:
    file = settings.data_dir / "api-key"
    key = os.environ["WEALD_API_KEY"] = kept_key(file)
    print(f"Listening beyond this machine needs a key. This one is kept in {file}:", file=sys.stderr)
    print(f"WEALD_API_KEY={key}", file=sys.stderr, flush=True)
