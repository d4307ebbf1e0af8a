"""The manual's examples, run as a reader would run them."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# curl succeeds on an error's answer, unless it is told not to.
STRICT_CURL = 'curl() { command curl --silent --show-error --fail --noproxy "*" "$@"; }\n'


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


@pytest.fixture
def run_page(start_server, tmp_path):
    if not shutil.which("curl"):
        pytest.skip("The manual's examples need curl.")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    address = f"localhost:{start_server().port}"

    def run_page(page):
        script = STRICT_CURL + re.sub(r"(localhost|127\.0\.0\.1):8000", address, "".join(blocks(page, "sh")))
        return run(["bash", "-euo", "pipefail", "-c", script], tmp_path)

    return run_page


def test_the_readmes_commands_train_and_predict(run_page):
    output = run_page(PAGES[0])
    card, end = json.JSONDecoder().raw_decode(output)

    assert card["oob"]["accuracy"] > 0.95
    assert json.loads(output[end:])["predictions"] == ["Chinstrap"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES[1:] if blocks(page, "sh")], ids=lambda page: page.name
)
def test_a_pages_commands_succeed(run_page, page):
    assert run_page(page)


def test_the_readmes_python_runs():
    [program] = blocks(PAGES[0], "python")

    assert "Adelie" in run([sys.executable, "-c", program], ROOT)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
