"""The examples of docs/python.md and docs/cli.md, run as a reader would run them."""

import shlex
import shutil

import pytest

from tests.processes import ROOT
from tests.test_docs import blocks
from weald.cli import main


@pytest.fixture
def examples(server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return lambda page, language: "".join(blocks(ROOT / "docs" / page, language)).replace(
        "http://localhost:8000", server.url
    )


def test_the_python_page_runs(examples, capsys):
    exec(examples("python.md", "python"), {})

    assert "['Adelie', 'Adelie', 'Adelie']" in capsys.readouterr().out


def test_the_command_line_page_runs(examples, capsys):
    commands = [shlex.split(line)[1:] for line in examples("cli.md", "bash").splitlines()]

    assert list(map(main, commands)) == [0] * 7
    assert "Against small.weald: better" in capsys.readouterr().out
