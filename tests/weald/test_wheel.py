"""Weald as people install it: from its wheel, outside the checkout, in a project with an `app` of its own."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from zipfile import ZipFile

import pytest
from numba.core.caching import UserProvidedCacheLocator

from engine.kernels.jit import CACHE_FOLDERS
from tests.processes import ROOT, free_port, serving

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index"]
PROGRAM = """
import sys
sys.modules["pyarrow"] = sys.modules["onnx"] = None  # as if they were not installed
import app, pandas, weald

assert app.OWNER == "the user" and weald.__file__.startswith(sys.prefix)
table = pandas.read_csv(sys.argv[1])
weald.train(table, target="species", n_trees=10).save("m.weald")
client, model = weald.Client(sys.argv[2]), weald.load("m.weald")
print(client.push(model, "m").id, client.predict("m", table).predictions[0], "<article" in model.report())
from weald.cli import main
print(main(["export", "m.weald", "-o", "m.onnx"]))
"""


def wheel_of(source, folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--no-build-isolation", "-w", folder, source], check=True)
    [wheel] = folder.glob("weald-*.whl")
    return wheel


def lend_machine_code(packages, cache):
    """Numba files machine code under its source's path and time. Compiling it again would take a minute."""
    for source in (ROOT / "engine" / "kernels").rglob("*.py"):
        installed = packages / source.relative_to(ROOT)
        shutil.copystat(source, installed)
        old, new = map(UserProvidedCacheLocator.get_suitable_cache_subpath, (source, installed))
        if source.name == "__init__.py" and (CACHE_FOLDERS[0] / old).exists():
            shutil.copytree(CACHE_FOLDERS[0] / old, cache / CACHE_FOLDERS[0].name / new)


def test_the_wheel_trains_saves_pushes_and_predicts_outside_the_checkout(tmp_path, path, model, monkeypatch):
    home, project, port = tmp_path / "venv", tmp_path / "project", free_port()
    venv.create(home, symlinks=True)
    python, wheel = home / "bin" / "python", wheel_of(ROOT, tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([*PIP, "--python", python, "install", *OFFLINE, "--no-compile", wheel], check=True)
    # The dependencies are borrowed, so that the test needs no network.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    lend_machine_code(packages, tmp_path / "kernels")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    (project / "app").mkdir(parents=True)
    (project / "app" / "__init__.py").write_text('OWNER = "the user"')
    command = [
        "env",
        "-C",
        project,
        home / "bin" / "weald",
        "serve",
        "--port",
        str(port),
        "--data-dir",
        "data",
    ]

    with serving(command, port, tmp_path, {}) as server:
        done = subprocess.run(
            [python, "-c", PROGRAM, path, server.url], cwd=project, capture_output=True, text=True
        )
        assert server.http.get("/static/charts.js").is_success

    assert done.stdout == "m@1 Adelie True\n2\n", done.stderr
    assert done.stderr == "weald: Writing ONNX needs the extra 'onnx': pip install 'weald[onnx]'\n"
    assert b"--port" in subprocess.check_output([python, "-m", "weald", "serve", "--help"], cwd=project)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="This is no git checkout.")
def test_a_git_url_gives_a_whole_package(tmp_path):
    with ZipFile(wheel_of(f"git+{ROOT.as_uri()}", tmp_path)) as wheel:
        assert {"weald/py.typed", "engine/report/templates/report.html", "app/console/console.html"} <= set(
            wheel.namelist()
        )
