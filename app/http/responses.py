"""The engine's answer as JSON or CSV. It skips pydantic, which would take longer than predicting."""

import json
from typing import Any

import msgspec
import numpy as np
import orjson
from pydantic import BaseModel
from starlette.responses import Response

from engine import write_csv
from engine.results import Answer

_ANSWER_FIELDS = [
    "predictions",
    "classes",
    "probabilities",
    "quantiles",
    "explanations",
    "ranking",
    "warnings",
]
_MAX_HEADER = 3_500  # proxies refuse answers with much more


def _plain(value: np.ndarray | BaseModel) -> Any:
    if isinstance(value, np.ndarray):  # orjson writes it without making a Python float of each number
        return msgspec.Raw(orjson.dumps(np.ascontiguousarray(value), option=orjson.OPT_SERIALIZE_NUMPY))
    return dict(value)


encode_json = msgspec.json.Encoder(enc_hook=_plain).encode


class JsonReply(Response):
    """Starlette's own constructor, which weighs every kind of header, takes as long as the forest does."""

    status_code, background = 200, None

    def __init__(self, content: Any) -> None:
        self.body = body = encode_json(content)
        self.raw_headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]


def json_answer(model_id: str | None, answer: Answer) -> Response:
    """What `schemas.Prediction` describes."""
    given = {name: value for name in _ANSWER_FIELDS if (value := getattr(answer, name)) is not None}
    return JsonReply({"model": model_id, **given})


def csv_answer(model_id: str, levels: list[float] | None, answer: Answer) -> Response:
    """A row for each row that was sent. What has no place in a table goes in headers."""
    headers = {"Weald-Model": model_id}
    if answer.warnings:
        headers["Weald-Warnings"] = _warnings_header(answer.warnings)
    return Response(write_csv(_columns(answer, levels)), headers=headers, media_type="text/csv")


def _columns(answer: Answer, levels: list[float] | None) -> dict[str, Any]:
    columns: dict[str, Any] = {"prediction": answer.predictions}
    if answer.probabilities is not None and answer.classes is not None:
        columns |= _named("probability", answer.classes, answer.probabilities)
    if answer.quantiles is not None and levels is not None:
        columns |= _named("quantile", levels, answer.quantiles)
    if answer.explanations:
        columns["base"] = [explanation.base for explanation in answer.explanations]
        for name in answer.explanations[0].contributions:
            columns[f"contribution_{name}"] = [each.contributions[name] for each in answer.explanations]
    return columns


def _named(prefix: str, names: list[Any], values: np.ndarray) -> dict[str, Any]:
    return {f"{prefix}_{name}": column for name, column in zip(names, values.T, strict=True)}


def _warnings_header(warnings: list[str]) -> str:
    """A JSON list, whose escapes keep users' text from breaking out of the header."""
    kept = [warning[:500] for warning in warnings[:20]]
    while len(header := json.dumps(kept)) > _MAX_HEADER:
        kept.pop()
    return header.replace("\x7f", "\\u007f")
