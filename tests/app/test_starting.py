"""Starting and stopping where something is wrong with the machine."""

import os
import socket
import subprocess
import sys

import psutil
import pytest

import engine
from app.settings import Settings
from engine.kernels.jit import CACHE_FOLDERS
from tests.app.helpers import TINY, ask, train_constant
from tests.processes import ROOT, weald

PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def with_mounts():
    """`with_mounts(script)`: a prefix for a command, after a script whose mounts only that command sees."""
    if subprocess.run(
        ["sh", "-c", f"{' '.join(PRIVATE_MOUNTS)} mount -t tmpfs none /mnt"], capture_output=True
    ).returncode:
        pytest.skip("A small disk of the test's own needs unshare, and the right to use it.")
    return lambda script: [*PRIVATE_MOUNTS, "sh", "-c", f'{script}; exec "$@"', "sh"]


def test_on_a_full_disk_the_service_starts_predicts_and_deletes(tmp_path, with_mounts):
    with weald(tmp_path) as server:
        train_constant(server.http, "m", "x")
        server.process.terminate()
        server.process.wait()
    disk = tmp_path / "disk"
    disk.mkdir()
    fill = (
        f"mount -t tmpfs -o size=2m none {disk}; cp -a {tmp_path}/data {disk}; cat /dev/zero > {disk}/filler"
    )

    with weald(tmp_path, with_mounts(fill), data_dir=disk / "data") as server:
        assert ask(server.http, "m").json()["predictions"] == ["x"]
        assert server.http.post("/train", json=TINY).status_code == 507
        assert server.http.delete("/models/m").status_code == 204
        assert "Traceback" not in server.log()


def test_a_data_folder_that_cannot_be_written_gets_one_line(tmp_path, with_mounts):
    command = [sys.executable, "-m", "weald", "serve", "--port", "0", "--data-dir", tmp_path]
    prefix = with_mounts(f"mount -t tmpfs -o ro none {tmp_path}")
    done = subprocess.run([*prefix, *command], cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 1
    assert (
        done.stderr == f"The data folder {tmp_path} cannot be used (Read-only file system). See --data-dir.\n"
    )


def test_only_the_data_folder_has_to_be_writable(tmp_path, with_mounts):
    engine.warm_up()
    data = tmp_path / "data"
    data.mkdir()
    others = " ".join(map(str, [ROOT, CACHE_FOLDERS[0].parent]))
    read_only = f'for folder in {others}; do mount --bind -o ro "$folder" "$folder" || exit; done; cd {ROOT}'

    with weald(tmp_path, with_mounts(read_only)) as server:
        assert server.http.post("/train", json=TINY).status_code == 201
        assert "Compiling" not in server.log()
    assert not list(data.rglob("*grow_trees*"))


def test_the_address_that_kubernetes_puts_in_weald_port_is_ignored(monkeypatch):
    monkeypatch.setenv("WEALD_PORT", "tcp://10.0.0.7:80")

    assert Settings().port == 8000


def test_a_missing_extra_stops_the_start(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)

    with pytest.raises(ValueError, match=r"weald\[cluster\]"):
        Settings(dask_scheduler="tcp://127.0.0.1:8786")


def test_workers_free_the_port_when_their_parent_is_killed(start_server, wait_until):
    server = start_server(workers=2)
    wait_until(lambda: server.log().count("Ready after") == 2)
    workers = psutil.Process(server.process.pid).children()
    server.process.kill()

    wait_until(lambda: all(_has_ended(worker) for worker in workers))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", server.port))


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_threads_setting_sizes_the_pool_of_polars():
    program = "import app.main, polars; print(polars.thread_pool_size())"
    variables = os.environ | {"WEALD_THREADS": "5"}

    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=variables) == b"5\n"


@pytest.mark.skipif(sys.platform != "linux", reason="A cap counts address space only on Linux.")
def test_polars_gives_back_address_space_under_a_parent_that_imported_it():
    script = """
import app, polars, psutil
size = lambda: psutil.Process().memory_info().data
polars.int_range(10, eager=True)
before, cells = size(), polars.int_range(2**24, eager=True)
grown = size() - before
del cells
print(grown >= 2**27, size() - before < 2**26)
"""
    variables = os.environ | {"_RJEM_MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0"}
    child = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=variables, capture_output=True)
    assert child.stdout.split() == [b"True", b"True"]
