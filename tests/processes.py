"""A server in a process of its own, on loopback, for the tests and the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

ROOT = Path(__file__).parent.parent
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
_START_SECONDS = 180


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    http: httpx.Client
    log_file: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def log(self) -> str:
        return self.log_file.read_text()

    def kill(self) -> None:
        """kill -9 the server and its workers."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def wait_for(self, path: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if self.http.get(path).is_success:
                    return
            time.sleep(0.02)
        raise RuntimeError(f"The server did not start:\n{self.log()}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(
    command: Sequence[str | Path],
    port: int,
    folder: Path,
    variables: Mapping[str, str],
    ready: str = "/ready",
) -> Iterator[Server]:
    """Run `command` until the block ends. It inherits no WEALD_* variable."""
    folder.mkdir(parents=True, exist_ok=True)
    log_file = folder / f"{port}.log"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("WEALD_")}
    environment = {**inherited, "TMPDIR": str(folder), **variables}
    with (
        log_file.open("wb") as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=900, trust_env=False) as http,
    ):
        process = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        server = Server(process, port, http, log_file)
        try:
            server.wait_for(ready)
            yield server
        finally:
            server.kill()


@contextmanager
def weald(folder: Path, prefix: Sequence[str] = (), **settings: object) -> Iterator[Server]:
    """`weald serve`, with its data in `folder / "data"`. A `prefix` such as taskset's goes before it."""
    settings = {"port": free_port(), "data_dir": folder / "data", **settings}
    port = int(str(settings["port"]))
    variables = {f"WEALD_{name.upper()}": str(value) for name, value in settings.items()}
    with serving([*prefix, sys.executable, "-m", "weald", "serve"], port, folder, variables) as server:
        yield server


def nginx(folder: Path, port: int, directives: str, ready: str) -> AbstractContextManager[Server]:
    """With `directives` in its `http` block. Started by root, its workers run as nobody."""
    kinds, configuration = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"), folder / "nginx.conf"
    folders = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    configuration.write_text(
        f"daemon off; pid {folder}/pid; events {{}} http {{ access_log off; {folders} {directives} }}"
    )
    return serving([str(NGINX), "-e", "stderr", "-c", configuration], port, folder, {}, ready)
