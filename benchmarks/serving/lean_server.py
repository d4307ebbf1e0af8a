"""The quickest server that one would write in Python: raw ASGI, msgspec and ONNX Runtime.

It has no routes, access check, limits, log or metrics.
"""

import os

import msgspec
import numpy as np
import onnxruntime
import orjson
from starlette.types import Receive, Scope, Send


class Question(msgspec.Struct, gc=False):
    rows: list[list[float | None]]


options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
session = onnxruntime.InferenceSession(os.environ["ONNX_MODEL"], options)
outputs = [output.name for output in session.get_outputs()]
decode = msgspec.json.Decoder(Question).decode


async def app(scope: Scope, receive: Receive, send: Send) -> None:
    chunks = [(message := await receive())["body"]]
    while message["more_body"]:
        chunks.append((message := await receive())["body"])
    body = b"{}"
    if scope["method"] == "POST":
        rows = np.array(decode(b"".join(chunks)).rows, np.float32)
        predictions, *shares = session.run(outputs, {"X": rows})
        answer = {"predictions": predictions.ravel(), "probabilities": shares[0] if shares else None}
        body = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
