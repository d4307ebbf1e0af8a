import datetime as dt
import io
from decimal import Decimal

import onnxruntime
import polars as pl
import pytest

from tests.app.helpers import TINY

CSV = {"Accept": "text/csv"}


@pytest.fixture(scope="module")
def http(server):
    server.http.post("/train", json=TINY | {"name": "tiny"}).raise_for_status()
    return server.http


def test_kept_json_values_come_back_as_they_were_sent(http):
    ids = ["007", 7, 7.5, None, True, 2**63 + 1, " a "]
    reply = http.post(
        "/predict", json={"model": "tiny", "keep": ["id"], "rows": [{"x": 1, "id": id} for id in ids]}
    )

    assert list(map(repr, reply.json()["kept"])) == [repr({"id": id}) for id in ids]


def test_kept_columns_come_first_in_csv_and_line_up_past_rows_that_are_skipped(http):
    table = "x,id\n1,007\nx,id\n4,+4477\n4,=1+1\n1,NA\n"
    lines = http.post("/predict?model=tiny&keep=id&keep=x", content=table, headers=CSV).text.splitlines()

    assert [line.split(",")[:3] for line in lines] == [
        ["id", "x", "prediction"],
        ["007", "1", "a"],
        ["+4477", "4", "b"],
        ["'=1+1", "4", "b"],
        ["NA", "1", "a"],
    ]


def test_a_long_answer_keeps_typed_columns_without_loss(http):
    table = pl.select(x=1, n=pl.int_range(9_000) + 2**60, day=dt.date(2024, 2, 29), price=Decimal("0.10"))
    table.write_parquet(file := io.BytesIO())
    path = "/predict?model=tiny&keep=n&keep=day&keep=price"
    written = pl.read_csv(http.post(path, content=file.getvalue(), headers=CSV).content)

    assert http.post(path, content=file.getvalue()).json()["kept"] == [
        {"n": n, "day": "2024-02-29", "price": "0.10"} for n in table["n"]
    ]
    assert written["n"].equals(table["n"])


@pytest.mark.parametrize(
    ("name", "message"), [("idd", "nearest is 'id'"), ("prediction", "Rename"), ("tags", "lists")]
)
def test_a_column_that_cannot_be_kept_is_refused(http, name, message):
    rows = [{"x": 1, "id": 1, "prediction": 1, "tags": [1]}]
    reply = http.post("/predict", json={"model": "tiny", "keep": [name], "rows": rows}, headers=CSV)

    assert (reply.status_code, message in reply.json()["detail"]) == (422, True)


def test_a_model_downloads_as_onnx_and_in_no_unknown_format(http):
    reply = http.get("/models/tiny/file?format=onnx")
    [labels] = onnxruntime.InferenceSession(reply.content).run(["prediction"], {"input": [[1.0], [4.0]]})

    assert labels.tolist() == ["a", "b"]
    assert "tiny-1.onnx" in reply.headers["Content-Disposition"]
    assert http.get("/models/tiny/file?format=pmml").status_code == 422


def test_a_file_with_its_inspection_answers_as_the_original_does(http, penguins_csv):
    http.post("/train?name=first&target=species&n_trees=10", content=penguins_csv)
    http.post("/models?name=second", content=http.get("/models/first/file?inspection=true").content)

    for route in "importance", "dependence/island", "dependence/body_mass_g":
        assert http.get(f"/models/second/{route}").json() == http.get(f"/models/first/{route}").json()
    assert "How the answer depends" in http.get("/models/second/report").text
