"""The engine's answer as JSON or CSV. It skips pydantic, which would take longer than predicting."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.http.streaming import PIECE_BYTES, Blocks, encode_json, json_pieces, streamed
from engine import answer_columns, plain_values, write_csv
from engine.results import Answer, ShapValues

VARY = {"Vary": "Accept"}
_MAX_HEADER = 3_500  # proxies refuse answers with much more
_FEW_ROWS, _BYTES_PER_NUMBER = 8, 20
_ALL_ROWS = [slice(0, None)]


class JsonReply(Response):
    """Starlette's own constructor, which weighs every kind of header, takes as long as the forest does."""

    status_code, background = 200, None

    def __init__(self, content: Any, *headers: tuple[bytes, bytes]) -> None:
        self.body = body = encode_json(content)
        length = b"%d" % len(body)
        self.raw_headers = [(b"content-length", length), (b"content-type", b"application/json"), *headers]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body})


def stretches_of(answer: Answer, piece_bytes: int = 2 * PIECE_BYTES) -> list[slice]:
    """The answer's rows, in blocks that each take about `piece_bytes` as text."""
    n_rows = len(answer.predictions)
    if n_rows <= _FEW_ROWS:
        return _ALL_ROWS
    tables = [table for table in (answer.probabilities, answer.quantiles) if table is not None]
    row_bytes = max((len(str(label)) for label in answer.classes or ()), default=_BYTES_PER_NUMBER)
    row_bytes += _BYTES_PER_NUMBER * sum(table.shape[1] for table in tables)
    if answer.shap_values:  # Python objects, which take several times as long to write
        row_bytes += 4 * sum(len(name) + _BYTES_PER_NUMBER for name in answer.shap_values.names)
    row_bytes += 4 * sum(len(name) + _BYTES_PER_NUMBER for name in answer.kept or ())
    size = max(1, piece_bytes // row_bytes)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def json_answer(model_id: str | None, answer: Answer) -> Response:
    """What `schemas.Prediction` describes."""
    content: dict[str, Any] = {"model": model_id, "predictions": answer.predictions}
    if answer.classes is not None:
        content["classes"] = answer.classes
    if answer.probabilities is not None:
        content["probabilities"] = answer.probabilities
    if answer.quantiles is not None:
        content["quantiles"] = answer.quantiles
    if answer.ranking is not None:
        content["ranking"] = answer.ranking
    stretches = stretches_of(answer)
    if answer.shap_values:
        take = partial(_explanations, answer.shap_values)
        content["explanations"] = take(stretches[0]) if len(stretches) == 1 else Blocks(take, stretches)
    if answer.kept:
        take = partial(_kept_rows, answer.kept)
        content["kept"] = take(stretches[0]) if len(stretches) == 1 else Blocks(take, stretches)
    content["warnings"] = answer.warnings
    if len(stretches) == 1:
        return JsonReply(content, (b"vary", b"Accept"))
    for name in content.keys() & {"predictions", "probabilities", "quantiles"}:
        content[name] = Blocks(content[name].__getitem__, stretches)
    return streamed(json_pieces(content), "application/json", VARY)


def csv_answer(model_id: str, levels: list[float] | None, answer: Answer) -> Response:
    """A row for each row that was sent. What has no place in a table goes in headers."""
    headers = {"Weald-Model": model_id, **VARY}
    if answer.warnings:
        headers["Weald-Warnings"] = _warnings_header(answer.warnings)
    columns, stretches = (
        answer_columns(answer, levels),
        stretches_of(answer, PIECE_BYTES // 4),
    )  # slower than JSON
    if len(stretches) == 1:
        return Response(write_csv(columns), headers=headers, media_type="text/csv")
    return streamed(_csv_pieces(columns, stretches), "text/csv", headers)


def _explanations(found: ShapValues, rows: slice) -> list[dict[str, Any]]:
    return [
        {"base": base, "contributions": dict(zip(found.names, row, strict=True))}
        for base, row in zip(found.bases[rows].tolist(), found.contributions[rows].tolist(), strict=True)
    ]


def _kept_rows(kept: dict[str, Any], rows: slice) -> list[dict[str, Any]]:
    columns = (plain_values(values[rows]) for values in kept.values())
    return [dict(zip(kept, row, strict=True)) for row in zip(*columns, strict=True)]


def _csv_pieces(columns: dict[str, Any], stretches: list[slice]) -> Iterator[bytes]:
    for rows in stretches:
        yield write_csv({name: values[rows] for name, values in columns.items()}, with_header=not rows.start)


def _warnings_header(warnings: list[str]) -> str:
    """A JSON list, whose escapes keep users' text from breaking out of the header."""
    kept = [warning[:500] for warning in warnings[:20]]
    while len(header := json.dumps(kept)) > _MAX_HEADER:
        kept.pop()
    return header.replace("\x7f", "\\u007f")
