import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.app.helpers import ASYNC, TINY
from tests.processes import ROOT

GENERATOR = ROOT / ".venv-codegen" / "bin" / "openapi-python-client"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def examples_of(operation, files):
    """Each request that Swagger UI offers for an operation, less its parameters."""
    content = operation.get("requestBody", {}).get("content", {})
    for example in content.get("application/json", {}).get("examples", {}).values():
        yield {"json": example["value"]}
    if form := content.get("multipart/form-data"):
        boxes = {name: box.get("example", "") for name, box in form["schema"]["properties"].items()}
        del boxes["file"]
        yield {"data": boxes, "files": {"file": files["table" if "application/json" in content else "model"]}}
    if not content:
        yield {}


def prefilled(operation, place):
    """Swagger UI fills a parameter with its first example, or else with its default."""
    values = {
        parameter["name"]: next(iter(parameter.get("examples", {}).values()), {}).get(
            "value", parameter["schema"].get("default")
        )
        for parameter in operation.get("parameters", [])
        if parameter["in"] == place
    }
    return {name: value for name, value in values.items() if value is not None}


def test_every_example_succeeds_in_the_order_of_the_page(client, penguins_csv):
    job = client.post("/train", json=TINY, headers=ASYNC).json()["id"]
    model = client.post("/train", json=TINY).headers["Location"]
    files = {"table": ("penguins.csv", penguins_csv), "model": client.get(f"{model}/file").content}
    operations = [
        (method, path, operation)
        for path, methods in client.get("/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
    ]

    for method, path, operation in sorted(
        operations, key=lambda each: each[0] == "delete" and "{model}" in each[1]
    ):
        url = path.format(id=job, **prefilled(operation, "path"))
        requests = list(examples_of(operation, files))
        assert requests, f"{method} {path} has no example"
        for request in requests:
            reply = client.request(method, url, params=prefilled(operation, "query"), **request)
            assert reply.is_success, (method, url, reply.text)


def test_swagger_ui_loads_nothing_from_outside(client):
    links = re.findall(r'(?:src|href)="([^"]*)"', client.get("/docs").text)

    assert len(links) == 3
    assert all(link.startswith("/") and client.get(link).is_success for link in links)


def test_schemathesis_finds_no_500_and_no_answer_outside_its_schema(server, penguins_csv, tmp_path):
    server.http.post("/train?name=penguins&target=species&n_trees=5", content=penguins_csv)
    server.http.put("/models/penguins/aliases/kept", json={"version": 1})  # so that it cannot be deleted
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    options = [f"--checks={CHECKS}", "--phases=examples,fuzzing", "--max-examples=8", "--seed=1"]
    run = subprocess.run(
        [*command, *options, "--suppress-health-check=all"], cwd=tmp_path, capture_output=True, text=True
    )

    assert run.returncode == 0, run.stdout


@pytest.mark.skipif(not GENERATOR.exists(), reason="`scripts/install codegen` has not been run")
def test_a_generated_client_works(server, tmp_path):
    (tmp_path / "api.json").write_bytes(server.http.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = ["--path=api.json", "--config=config.json", "--meta=none", "--output-path=generated"]
    subprocess.run([GENERATOR, "generate", *options, "--fail-on-warning"], cwd=tmp_path, check=True)
    program = Path(__file__).with_name("generated_client.py").read_text()
    command = [GENERATOR.with_name("python"), "-c", program, server.url, ROOT / "examples" / "penguins.csv"]

    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "again@1\n"
