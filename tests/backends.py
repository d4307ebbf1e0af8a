"""A real PostgreSQL and a real S3 server on loopback, for the tests and the benchmarks."""

import json
import os
import secrets
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import psycopg

from tests.processes import ROOT, free_port

_PATH = os.pathsep.join(
    [os.environ["PATH"], str(ROOT / ".servers" / "bin"), *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
)
POSTGRES, SEAWEEDFS = (shutil.which(program, path=_PATH) for program in ("postgres", "weed"))
PASSWORD, ACCESS_KEY, SECRET_KEY = "password-of-the-test", "access-key-of-the-test", "secret-key-of-the-test"
_ENVIRONMENT = {"PATH": _PATH, "LANG": "C.UTF-8"}
_NOBODY = 65_534
_START_SECONDS = 120


class Backend:
    """A server that can be killed or frozen, and comes back on the same port with the same data."""

    user: int | None = None

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        log_file, deadline = self.folder / "log", time.monotonic() + _START_SECONDS
        with log_file.open("ab") as log:
            self._process = subprocess.Popen(
                self._command(), cwd=self.folder, stdout=log, stderr=log, user=self.user, env=_ENVIRONMENT
            )
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start:\n{log_file.read_text()[-3_000:]}")
            time.sleep(0.05)

    def kill(self) -> None:
        if self._process and self._process.poll() is None:
            family = self._signal(signal.SIGKILL)
            self._process.wait()
            while any(map(_is_running, family)):
                time.sleep(0.01)

    @contextmanager
    def killed(self) -> Iterator[None]:
        self.kill()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Connections stay open, and nothing is answered."""
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> list[psutil.Process]:
        parent = psutil.Process(self._process.pid)
        parent.suspend()  # so that it starts no more children
        family = [*parent.children(recursive=True), parent]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return family

    def _command(self) -> list[str | Path]:
        raise NotImplementedError

    def _answers(self) -> bool:
        raise NotImplementedError


class Postgres(Backend):
    user = _NOBODY if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        (folder / "password").write_text(PASSWORD)
        if self.user:
            os.chown(folder, self.user, -1)
        initdb = Path(POSTGRES).resolve().with_name("initdb")
        options = ["-U", "weald", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync"]
        subprocess.run(
            [initdb, *options, "data"], cwd=folder, user=self.user, check=True, capture_output=True
        )

    def new_database(self) -> str:
        """Its URL. It is only a schema, since a whole database is hundreds of files to make and remove."""
        name = f"weald_{secrets.token_hex(4)}"
        with psycopg.connect(self._url(), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self._url()}?options=-csearch_path%3D{name}"

    def _url(self) -> str:
        return f"postgresql://weald:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def _command(self) -> list[str | Path]:
        # Shared memory in files of its own folder, of which a kill leaves nothing behind.
        memory = ["-c", "dynamic_shared_memory_type=mmap", "-c", "shared_buffers=16MB"]
        return [POSTGRES, "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", *memory]

    def _answers(self) -> bool:
        with suppress(psycopg.OperationalError), psycopg.connect(self._url()):
            return True
        return False


class S3(Backend):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identities = [{"name": "weald", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        parts = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
        self._ports = {name: free_port() for name in [*parts, "s3.port.grpc"]}
        self.variables = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
        }

    def kill(self) -> None:
        super().kill()
        for port in self._ports.values():  # it has no option to put these elsewhere
            for socket in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket.unlink()

    def new_prefix(self) -> str:
        """Its URL."""
        return f"s3://weald/{secrets.token_hex(4)}"

    def _command(self) -> list[str | Path]:
        return [
            *(SEAWEEDFS, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"),
            *("-volume.max=100", "-volume.minFreeSpace=0", "-s3", "-s3.config=s3.json"),
            *(f"-s3.port={self.port}", "-s3.port.iceberg=0", f"-s3.localSocket={self.folder}/s3.sock"),
            f"-filer.localSocket={self.folder}/filer.sock",
            *(f"-{name}={port}" for name, port in self._ports.items()),
        ]

    def _answers(self) -> bool:
        """Writing through the filer also makes the bucket."""
        probe = f"http://127.0.0.1:{self._ports['filer.port']}/buckets/weald/probe"
        with suppress(httpx.TransportError), httpx.Client(trust_env=False) as http:
            http.get(self.variables["AWS_ENDPOINT_URL"])
            return http.put(probe, content=bytes(4_096)).is_success
        return False


@contextmanager
def running(kind: type[Backend]) -> Iterator[Backend]:
    with TemporaryDirectory(prefix="weald-") as folder:
        backend = kind(Path(folder))
        try:
            backend.start()
            yield backend
        finally:
            backend.kill()


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
