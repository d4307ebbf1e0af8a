"""The fast path for batches of numbers gives what the general reader gives, or leaves the body to it."""

import json

import numpy as np
import pytest

from engine.data import Encoder
from engine.data.fast_path import FastPath
from engine.readers import upload
from engine.readers.number_rows import read_number_rows

RANDOM = np.random.default_rng(0)
ROWS = (RANDOM.normal(size=(400, 2)) * 10.0 ** RANDOM.integers(-300, 300, (400, 1))).tolist()
LAST_ROWS = [
    "[1, 2]",
    "[-0.0, 9007199254740993]",
    "[1, 123456789012345678901234567890]",
    "[1, null]",
    "[1, NaN]",
    "[1, 1e999]",
    '[1, "2"]',
    "[1, true]",
    "[1, [2]]",
    "[1]",
    "[1, 2, 3]",
    '{"x0": 1, "x1": 2}',
    '"ab"',
    "7",
]
FIELDS = ['"columns": ["x0", "x1"]', '"columns": ["x1", "x0"]', '"missing_values": [1]', '"rows": [[5, 6]]']


def body(model, last_row="[1, 2]", field='"explain": false'):
    return f'{{"model": "{model}", "rows": {json.dumps(ROWS)[:-1]}, {last_row}], {field}}}'.encode()


def test_the_fast_path_reads_every_number_exactly():
    pytest.importorskip("simdjson")
    fields, array = read_number_rows(body("m"))

    assert fields == {"model": b'"m"', "explain": b"false"}
    assert array.tolist() == [*ROWS, [1, 2]]


def test_a_batch_of_numbers_needs_neither_a_table_nor_a_list(learn, encode, monkeypatch):
    pytest.importorskip("simdjson")
    schema = learn("x0,x1,y\n1,2,a\n").schema
    monkeypatch.delattr(Encoder, "encode")
    monkeypatch.delattr(FastPath, "read")

    assert encode(schema, body("m")).matrix.tolist() == [*ROWS, [1, 2]]
    assert encode(schema, "x0,x1\n" + "".join(f"{a!r},{b!r}\n" for a, b in ROWS)).matrix.tolist() == ROWS


@pytest.mark.parametrize(
    "text", ["x,kind\n2.5,red\n3,\n9,blue\n", '{"rows": [["red", 2.5], [null, 3], ["blue", 9]]}']
)
def test_a_short_clean_body_needs_no_table(learn, encode, monkeypatch, text):
    schema = learn("kind,x,y\nred,1.5,a\nblue,9,b\n").schema
    monkeypatch.delattr(Encoder, "encode")

    np.testing.assert_array_equal(encode(schema, text).matrix, [[1, 2.5], [np.nan, 3], [0, 9]])


@pytest.mark.parametrize("categorical", [[], ["x0"]])
def test_the_fast_path_changes_no_answer_and_no_refusal(client, monkeypatch, categorical):
    table = RANDOM.integers(0, 4, (50, 3)).tolist()
    client.post("/train", json={"name": "m", "rows": table, "target": "x2", "categorical": categorical})
    bodies = [body("m", row) for row in LAST_ROWS] + [body("m", field=field) for field in FIELDS]

    with_fast_path = [client.post("/predict", content=content).json() for content in bodies]
    monkeypatch.setattr(upload, "read_number_rows", lambda _: None)
    assert with_fast_path == [client.post("/predict", content=content).json() for content in bodies]
    assert len(with_fast_path[0]["predictions"]) == 401


def test_the_csv_fast_paths_change_no_answer_and_no_refusal(client, monkeypatch):
    client.post("/train", json={"name": "m", "rows": RANDOM.normal(size=(50, 3)).tolist(), "target": "x2"})
    lines = "".join(f"{first!r},{second!r}\n" for first, second in ROWS)
    endings = [
        "1,2",
        "-0,1E5",
        "1,",
        ",",
        "\n1,2",
        "1",
        "1,2,3",
        "01,+2",
        "1.,.5",
        "1,1e999",
        "1,e",
        "Total,5",
    ]
    bodies = [f"x0,x1\n{lines}{ending}\n" for ending in endings]
    bodies += [f"{header}\n{lines}" for header in ("x1,x0", "x0,x1,x2", "X0,x1")]

    with_fast_paths = [client.post("/predict?model=m", content=content).json() for content in bodies]
    monkeypatch.setattr(upload, "encode_plain_text", lambda *_: None)

    assert with_fast_paths == [client.post("/predict?model=m", content=content).json() for content in bodies]
    assert len(with_fast_paths[0]["predictions"]) == len(ROWS) + 1
