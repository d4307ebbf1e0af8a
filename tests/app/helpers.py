"""Small requests that the service's tests share."""

from io import BytesIO

import numpy as np
import polars as pl
from prometheus_client.parser import text_string_to_metric_families

ASYNC = {"Prefer": "respond-async"}
TINY = {"columns": ["x", "y"], "rows": [[1, "a"], [2, "a"], [3, "b"], [4, "b"]], "target": "y"}
PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 47.5,
    "bill_depth_mm": 15.0,
    "flipper_length_mm": 215,
    "body_mass_g": 5100,
    "sex": None,
    "year": 2008,
}


def train_constant(http, name, label):
    """Add a version that always answers `label`, and return its card."""
    reply = http.post("/train", json={"name": name, "rows": [[1], [2]], "labels": [label] * 2, "n_trees": 2})
    assert reply.status_code == 201, reply.text
    return reply.json()


def ask(http, model):
    """Send one row to a model of `train_constant`."""
    return http.post("/predict", json={"model": model, "rows": [[1]]})


def long_training():
    """A request that takes seconds, so that a test can act while it runs."""
    random = np.random.default_rng(0)
    table = random.random((3_000, 41)).round(4)
    return {"rows": table.tolist(), "target": "x0", "n_trees": 2_000, "max_features": "all", "name": "long"}


def job_in(http, location, *states):
    job = http.get(location).json()
    return job if job["state"] in states else None


def metric(http, name, **labels):
    families = text_string_to_metric_families(http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def post_head(path, length, *headers):
    """The start of a request, for a test that sends it over a socket of its own."""
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers]
    return "\r\n".join([*lines, "", ""]).encode()


def numbers_csv(n_rows, n_columns=4, seed=0):
    """Random numbers under the names x0, x1 and so on."""
    table = np.random.default_rng(seed).random((n_rows, n_columns)).round(4)
    return pl.DataFrame(table, [f"x{index}" for index in range(n_columns)]).write_csv().encode()


def as_parquet(frame):
    file = BytesIO()
    frame.write_parquet(file)
    return file.getvalue()
