"""Files from other programs are read, or refused by their name."""

import datetime as dt
import io
import pickle
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from engine.data import Encoder
from engine.errors import DataError, LimitError
from engine.limits import Limits


def file(name):
    return (Path(__file__).parent / "files" / name).read_bytes()


def seconds(*moment):
    return dt.datetime(*moment, tzinfo=dt.UTC).timestamp()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("zone.parquet", [seconds(2024, 1, 31, 12), seconds(2024, 2, 1, 1)]),
        ("zone.feather", [seconds(2024, 1, 31, 12), seconds(2024, 2, 1, 1)]),
        ("int96.parquet", [seconds(9999, 12, 31), seconds(1500, 1, 2, 3)]),
        ("string_view.feather", [0, 1]),
        ("old.xls", [0, 0]),
    ],
)
def test_a_rare_type_is_read(learn, encode, name, values):
    dataset = learn(file(name))
    assert (dataset.matrix[:, 1].tolist(), dataset.warnings) == (values, [])
    assert encode(dataset.schema, file(name)).matrix.tolist() == dataset.matrix.tolist()


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("decimal.parquet", "precision must be between 1 and 38"),
        ("decimal.feather", "precision must be between 1 and 38"),
        ("interval.parquet", "months"),
        ("uuid.parquet", "Binary.*utf"),
        ("geometry.parquet", "Binary.*utf"),
    ],
)
def test_a_column_that_cannot_be_learnt_from_is_left_out_with_the_reason(learn, encode, name, reason):
    dataset = learn(file(name))
    assert dataset.schema.names == ["x"]
    assert encode(dataset.schema, file(name)).matrix.tolist() == dataset.matrix.tolist()
    [warning] = dataset.warnings
    assert re.search(f"'c'.*{reason}.*left out", warning)
    with pytest.raises(DataError, match=reason):
        encode(learn("x,c,y\n1,2,a\n").schema, file(name))


def test_a_damaged_file_is_refused_with_the_librarys_reason(learn):
    with pytest.raises(DataError, match=r"damaged.*cannot be read: \w+"):
        learn(file("zone.parquet")[:-1])


def test_the_limits_hold_inside_an_old_workbook(read):
    with pytest.raises(LimitError, match="max_cells"):
        read(file("old.xls"), limits=Limits(max_cells=8))
    with pytest.raises(DataError, match="damaged"):
        read(file("old.xls")[:1_000])


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("% Iris\n\n@RELATION iris\n@ATTRIBUTE y {a}\n@DATA\na\n", "ARFF"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "picture"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF", "picture"),
        (b"%PDF-1.7\n%\xe2\xe3\n", "PDF"),
        (b"SQLite format 3\x00", "SQLite"),
        (pickle.dumps([1]), "pickle"),
        (b"\xfd7zXZ\x00", "neither gzip nor zip"),
    ],
)
def test_another_kind_of_file_is_named(learn, body, kind):
    with pytest.raises(DataError, match=f"This is .*{kind}"):
        learn(body)


@pytest.mark.parametrize("name", ["BMI", "ORCID", "% done", "@handle", "X"])
def test_a_header_that_starts_like_another_kind_of_file_is_a_header(read, name):
    assert read(f"{name},y\n1,a\n").names == [name, "y"]


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
def test_a_short_typed_file_takes_the_fast_path_to_the_same_matrix(read, learn, encode, monkeypatch, write):
    schema = learn("size,colour,y\n1,red,a\n2,blue,b\n3,red,a\n").schema
    write(pl.DataFrame({"colour": ["red", None], "id": [7, 8], "size": [None, 900]}), body := io.BytesIO())
    expected = Encoder(schema).encode(read(body.getvalue()))
    monkeypatch.delattr(Encoder, "encode")
    found = encode(schema, body.getvalue())
    np.testing.assert_array_equal(found.matrix, expected.matrix)
    assert found.warnings == expected.warnings != []


def test_a_date_beyond_pythons_years_in_a_spare_column_is_ignored(learn, encode):
    schema = learn("size,y\n1,a\n2,b\n3,a\n").schema
    far = pl.Series([2**30], dtype=pl.Int32).cast(pl.Date)
    pl.DataFrame({"size": [2], "until": far}).write_parquet(body := io.BytesIO())
    assert encode(schema, body.getvalue()).matrix.tolist() == [[2]]
