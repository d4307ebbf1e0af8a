"""What `weald serve` does."""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import uvicorn
from pydantic import ValidationError

from app.errors import StorageError
from app.http.auth import is_loopback, kept_key
from app.settings import Settings
from app.store.location import Location
from app.store.store import Store
from app.telemetry.logs import configure_logging, logger

_FLAGS = ("host", "port", "data_dir", "workers")
_MEMORY_FOLDER = Path("/dev/shm")  # the metrics' files are mapped, and on a full disk writing to them faults


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "WEALD_* variables set the rest."
    for name in _FLAGS:
        field = Settings.model_fields[name]
        parser.add_argument(
            f"--{name.replace('_', '-')}", help=f"{field.description} Default: {field.default}"
        )


def serve(arguments: argparse.Namespace) -> None:
    # Workers are new processes, which read their settings from the environment.
    for name in _FLAGS:
        if (value := getattr(arguments, name)) is not None:
            os.environ[f"WEALD_{name.upper()}"] = value
    _serve(read_settings())


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        sys.exit(
            "\n".join(
                f"WEALD_{str(fault['loc'][0]).upper()}: {_reason(fault['msg'])}." for fault in error.errors()
            )
        )


def _reason(message: str) -> str:
    return message.removeprefix("Value error, ")


def _serve(settings: Settings) -> None:
    configure_logging(settings.log_level)
    try:
        Store(Location.of_settings(settings)).close()  # here, or each worker would fail with a traceback
        if settings.api_key is None and not is_loopback(settings.host):
            _use_kept_key(settings)
    except (StorageError, OSError) as error:
        sys.exit(str(error))
    if settings.database_url and not settings.storage_url:
        logger.warning("WEALD_STORAGE_URL is not set, so replicas must share the data folder.")
    with ExitStack() as stack:
        if settings.workers > 1 and "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            scratch = _MEMORY_FOLDER if os.access(_MEMORY_FOLDER, os.W_OK) else settings.data_dir
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(
                tempfile.TemporaryDirectory(prefix="weald-", dir=scratch)
            )
        uvicorn.run(
            "app.main:app",
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            timeout_graceful_shutdown=settings.drain_seconds,
            timeout_keep_alive=settings.keep_alive_seconds,
            # Parsing a large body can keep a worker from answering its parent for longer than the default.
            timeout_worker_healthcheck=120,
            log_level=settings.log_level,
            access_log=False,  # the middleware keeps one, without queries
            proxy_headers=False,
            server_header=False,
            http="app.http.protocol:HttpProtocol",
            ws="none",
        )


def _use_kept_key(settings: Settings) -> None:
    file = settings.data_dir / "api-key"
    key = os.environ["WEALD_API_KEY"] = kept_key(file)
    print(f"Listening beyond this machine needs a key. This one is kept in {file}:", file=sys.stderr)
    print(f"WEALD_API_KEY={key}", file=sys.stderr, flush=True)
    if settings.database_url:
        print("Replicas with other data folders have other keys. Set WEALD_API_KEY for all.", file=sys.stderr)
