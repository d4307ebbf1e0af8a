"""A method for each thing that people ask of the service."""

from __future__ import annotations  # or asking for a signature would look for `Model`

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from weald.client import answers
from weald.client.bodies import table_request
from weald.client.connection import Connection, ServiceError
from weald.files import PathLike, read_file, write_file
from weald.progress import progress_bar

if TYPE_CHECKING:
    from weald.model import Model

_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.01, 0.5
_TIMEOUT = httpx.Timeout(600, connect=10)


class _Page(answers.Reply):
    models: list[answers.Version]
    total: int


class Client:
    """A `model` is `name`, `name@3` or `name@alias`. A `table` is of any kind that `weald.train` takes."""

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retries: int = 3, **options: Any
    ) -> None:
        """By default from WEALD_URL and WEALD_API_KEY. `options` go to `httpx.Client`, such as `timeout`."""
        url = url or os.environ.get("WEALD_URL") or "http://localhost:8000"
        try:
            http = httpx.Client(
                base_url=url if "://" in url else f"http://{url}", **{"timeout": _TIMEOUT, **options}
            )
        except httpx.InvalidURL as error:
            raise ServiceError(f"The URL cannot be used: {error}.") from None
        if key := api_key or os.environ.get("WEALD_API_KEY"):
            http.headers["Authorization"] = f"Bearer {key.strip()}"
        self._connection = Connection(http, retries)

    def train(
        self,
        table: Any,
        labels: Any = None,
        *,
        validation_rows: Any = None,
        progress: bool | None = None,
        **fields: Any,
    ) -> answers.Card:
        """Train there, with the `fields` of POST /train, and wait. Ctrl-C cancels the job."""
        with table_request(table, fields | {"labels": labels}, validation_rows) as request:
            request["headers"] = {"Prefer": "respond-async"}
            job = self._ask(answers.Job, "POST", "/train", is_repeatable=False, **request)
        try:
            job = self._follow(job, progress)
        except KeyboardInterrupt:
            with suppress(ServiceError):
                self._connection.send("DELETE", f"/jobs/{job.id}", is_repeatable=False)
            raise
        if job.model is None:
            raise ServiceError(job.error or f"The job was {job.state}.")
        return self.card(job.model)

    def predict(self, model: str, table: Any, **fields: Any) -> answers.Prediction:
        """With the `fields` of POST /predict, such as `keep`, `cutoff` or `explain`."""
        return self._ask_about(table, answers.Prediction, "/predict", fields | {"model": model})

    def evaluate(
        self, model: str, table: Any, labels: Any = None, *, against: str | None = None, **fields: Any
    ) -> answers.Evaluation:
        """Scores on labelled rows; `against` another model, also whether this one is better."""
        fields |= {"labels": labels, "against": against}
        return self._ask_about(table, answers.Evaluation, _path(model, "evaluate"), fields)

    def drift(self, model: str, table: Any = None, **fields: Any) -> answers.Drift:
        """How a table differs from the training rows; or without one, how the model's traffic does."""
        if table is None:
            return self._ask(answers.Drift, "GET", _path(model, "drift"), params=_given(**fields))
        return self._ask_about(table, answers.Drift, _path(model, "drift"), fields)

    def push(self, model: Model | PathLike, name: str | None = None) -> answers.Card:
        """Add a model, or a model's file, as the next version of `name`."""
        content = read_file(model) if isinstance(model, str | os.PathLike) else model.to_bytes()
        return self._ask(
            answers.Card, "POST", "/models", is_repeatable=False, params=_given(name=name), content=content
        )

    def pull(self, model: str) -> Model:
        """The model, to use in this process. Only this method loads the engine."""
        from weald.model import load

        return load(self._file(model, inspection=True))

    def download(self, model: str, path: PathLike, format: str = "safetensors") -> None:
        """Save the model's file, or with `format="onnx"` its export."""
        write_file(path, self._file(model, format=format, inspection=format != "onnx"))

    def card(self, model: str) -> answers.Card:
        return self._ask(answers.Card, "GET", _path(model))

    def importance(self, model: str) -> answers.Importance:
        return self._ask(answers.Importance, "GET", _path(model, "importance"))

    def dependence(self, model: str, column: str) -> answers.Dependence:
        return self._ask(answers.Dependence, "GET", _path(model, "dependence", column))

    def models(self, name: str | None = None, **filters: Any) -> list[answers.Version]:
        """Every version, or those of one name."""
        versions: list[answers.Version] = []
        while True:
            page = self._ask(
                _Page, "GET", "/models", params=_given(name=name, offset=len(versions), **filters)
            )
            versions += page.models
            if not page.models or len(versions) >= page.total:
                return versions

    def promote(
        self, model: str, alias: str = "production", version: int | None = None, *, force: bool = False
    ) -> answers.Alias:
        """Point the alias at the version that `model` stands for, or at that name's `version`."""
        chosen = self.card(model if version is None else f"{model}@{version}")
        promotion = _given(version=chosen.version, force=force or None)
        return self._ask(answers.Alias, "PUT", _path(chosen.name, "aliases", alias), json=promotion)

    def delete(self, model: str, *, all: bool = False) -> None:
        """Delete a version for good, or with `all` every version of a name."""
        self._connection.send("DELETE", _path(model), is_repeatable=False, params={"all": all})

    def close(self) -> None:
        self._connection.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask[Reply: answers.Reply](self, kind: type[Reply], method: str, path: str, **request: Any) -> Reply:
        reply = self._connection.send(method, path, **request)
        try:
            return kind.model_validate_json(reply.content)
        except ValidationError as error:
            raise ServiceError(
                f"The answer to {method} {path} is not Weald's. Check the URL.", reply.status_code
            ) from error

    def _ask_about[Reply: answers.Reply](
        self, table: Any, kind: type[Reply], path: str, fields: dict[str, Any]
    ) -> Reply:
        with table_request(table, fields) as request:
            return self._ask(kind, "POST", path, **request)

    def _file(self, model: str, **query: Any) -> bytes:
        return self._connection.send("GET", _path(model, "file"), params=query).content

    def _follow(self, job: answers.Job, progress: bool | None) -> answers.Job:
        pause = _FIRST_POLL_SECONDS
        with progress_bar("Training", progress) as show:
            while job.state in ("queued", "running"):
                show(job.progress)
                time.sleep(pause := min(1.1 * pause, _LAST_POLL_SECONDS))  # so at most a tenth late
                job = self._ask(answers.Job, "GET", f"/jobs/{job.id}")
        return job


def _path(*steps: str) -> str:
    """A step stays one step, even if it holds a slash or is `..`."""
    return "/".join(["/models", *(quote(step, "@").replace(".", "%2E") for step in steps)])


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
