import copy
import datetime as dt
import json

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pydantic import ValidationError

import engine
from engine.data import Encoder, Schema, Table
from engine.errors import DataError, WealdError

NAN = np.nan


@pytest.fixture(scope="module")
def schema(learn):
    return learn(
        {"categorical": ["size"]},
        id=[1, 2, 3, 4],
        mass=[3000, 4000, 5000, 6000],
        kind=["007", "2020-01-01", "Red", None],
        size=[1, 2, 3, 3],
        ok=[True, False, True, False],
    ).schema


def row(**changes):
    return {"mass": 4000, "kind": "Red", "size": 1, "ok": True} | changes


@pytest.mark.parametrize("three", [3, 3.0, "3", " 3.0"])
def test_every_way_to_write_a_number_gives_one_answer(schema, three):
    assert Encoder(schema).encode_rows([row(mass=three, size=three)]).matrix.tolist() == [[3, 3, 2, 1]]


@pytest.mark.parametrize(("kind", "code"), [(None, 0), ("", 0), ("007", 1), ("2020-01-01", 2), (" RED", 3)])
def test_the_stored_schema_decides_what_a_lone_cell_is(schema, kind, code):
    encoded = Encoder(schema).encode_rows([row(kind=kind)])
    assert (encoded.matrix[0, 1], encoded.warnings) == (code, [])


def test_an_unseen_category_is_named(schema):
    encoded = Encoder(schema).encode_rows([row(), row(kind="green")])
    assert_array_equal(encoded.matrix[:, 1], [3, NAN])
    assert encoded.warnings == ["Column 'kind' holds 'green' (row 2), which training never saw."]


@pytest.mark.parametrize(
    ("mass", "is_far"), [(3.75, True), (3_750_000, True), (2_500, False), (7_000, False)]
)
def test_a_number_in_another_unit_is_named(schema, mass, is_far):
    assert (
        any("'mass'" in warning for warning in Encoder(schema).encode_rows([row(mass=mass)]).warnings)
        == is_far
    )


@pytest.mark.parametrize(
    "second",
    [
        {"mas": 1, "kind": "Red", "size": 1, "ok": True},
        *(row(mass=bad) for bad in ("heavy", True, np.inf, [1])),
    ],
)
def test_a_fault_is_refused_with_its_row_and_column(schema, second):
    with pytest.raises(DataError) as caught:
        Encoder(schema).encode_rows([row(), second])
    assert [(place.column, place.row) for place in caught.value.places] == [("mass", 2)]


def test_names_match_loosely_and_extra_columns_are_ignored(schema):
    loose = {" MASS": 4000, "Kind": "Red", "size": 1, "ok": True, "extra": {"a": []}}
    assert_array_equal(
        Encoder(schema).encode_rows([loose]).matrix, Encoder(schema).encode_rows([row()]).matrix
    )


def test_a_column_never_stands_in_for_one_that_differs_in_case(learn):
    with pytest.raises(DataError, match="no column 'X'"):
        Encoder(learn(x=[1, 2], X=[3, 4]).schema).encode_rows([{"x": 1}])


def test_arrays_keep_a_place_for_a_column_that_was_left_out(schema):
    assert Encoder(schema).encode_rows([[9, 4000, "Red", 1, True]]).matrix.tolist() == [[4000, 3, 0, 1]]
    with pytest.raises(DataError, match="must have 5 values"):
        Encoder(schema).encode_rows([[4000, "Red", 1, True]])


def test_a_lone_date_follows_the_order_of_training(learn):
    schema = learn(x=["31/01/2024", "01/03/2024"]).schema
    assert_array_equal(
        Encoder(schema).encode_rows([["01/02/2024"]]).matrix,
        Encoder(schema).encode_rows([["2024-02-01"]]).matrix,
    )
    with pytest.raises(DataError, match="ambiguous"):
        Encoder(schema).encode_rows([["01/02/2024"], ["01/31/2024"]])


def test_a_plain_array_is_its_own_matrix(learn):
    schema, array = learn(a=[1, 2], b=[3, 4]).schema, np.array([[1.0, 3.0], [2.0, NAN]])
    assert Encoder(schema).matrix_of(array) is array
    assert "'b'" in Encoder(schema).encode_array(np.array([[1, 300]])).warnings[0]
    with pytest.raises(DataError, match="'a' must be finite, but row 1"):
        Encoder(schema).encode_array(np.array([[np.inf, 3]]))


def test_a_schema_survives_json_and_copying(schema):
    Encoder(schema).encode_rows([row()])
    assert Schema.model_validate_json(schema.model_dump_json()) == schema == copy.deepcopy(schema)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["columns"], []),
        (["columns", 0, "name"], "kind"),
        (["columns", 0, "low"], 1e9),
        (["columns", 0, "high"], None),
        (["columns", 0, "high"], np.inf),
        (["columns", 0, "categories"], ["a"]),
        (["columns", 0, "notation"], {}),
        (["columns", 0, "first_year"], 10**30),
        (["columns", 1, "categories"], []),
        (["columns", 1, "categories"], ["a", "A"]),
        (["columns", 1, "categories"], [" "]),
        (["columns", 1, "categories"], [NAN]),
        (["target", "classes"], ["b", "a"]),
        (["target", "classes"], ["a", "a"]),
        (["target", "classes"], [1.0, np.inf]),
        (["target", "task"], "regression"),
        (["target", "name"], "mass"),
        (["layout"], ["mass"]),
        (["weight"], "nowhere"),
    ],
)
def test_an_inconsistent_schema_is_refused(schema, path, value):
    stored = owner = schema.model_dump()
    for step in path[:-1]:
        owner = owner[step]
    owner[path[-1]] = value
    with pytest.raises(ValidationError):
        Schema.model_validate(stored)


@pytest.mark.parametrize("n_rows", [6, 600])
def test_quick_ways_for_arrays_and_frames_agree_with_the_general_rules(learn, monkeypatch, n_rows):
    schema = learn({"categorical": ["k"]}, id=[1, 2, 3, 4], x=[1, 2, 3, 4], k=[10, 2, 0.5, None]).schema
    array = np.array([[0, 1, k] for k in (10, 2, 0.5, NAN, 3, 99)] * (n_rows // 6))
    expected = Encoder(schema).encode(Table.of(array)).matrix
    monkeypatch.delattr(Encoder, "encode")  # so only the fast path can answer
    assert_array_equal(Encoder(schema).matrix_of(array), expected)
    assert_array_equal(
        Encoder(schema).matrix_of(pl.DataFrame(array[:3], schema=["id", "x", "k"])), expected[:3]
    )


ODD = st.sampled_from(
    [None, True, 1, 1.0, 2**70, 10**400, NAN, np.inf, "", "NA", "3", "1,5", "red", "x", [], {}]
)
USUAL = {
    "id": st.integers(),
    "mass": st.floats(0, 20_000) | st.integers(0, 9_000) | st.none(),
    "kind": st.sampled_from(["007", "Red", None]),
    "size": st.sampled_from([1, 2, "3"]),
    "ok": st.booleans(),
    "at": st.none()
    | st.dates().map(str)
    | st.datetimes(dt.datetime(1800, 1, 1), dt.datetime(2200, 1, 1)).map(str),
}


@pytest.fixture(scope="module", params=["at", "id"])
def fast_path_schema(learn, request):
    """With and without a date, which adds features."""
    columns = {
        "mass": [3000, 4000, 6000],
        "kind": ["007", "Red", None],
        "size": [1, 2, 3],
        "ok": [True, False, True],
    }
    dates = ["2024-01-31 12:00", "2024-02-01", None]
    return learn(
        {"categorical": ["size"], "ignore": [request.param]}, id=[1, 2, 3], **columns, at=dates
    ).schema


def outcome(encode):
    try:
        matrix, warnings, *_ = encode()
    except WealdError as error:
        return str(error)
    assert matrix.flags.c_contiguous
    assert matrix.flags.writeable
    return repr(matrix.tolist()), warnings


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.fixed_dictionaries(USUAL), min_size=1, max_size=3),
    slips=st.dictionaries(st.sampled_from([*USUAL, "Mass"]), ODD, max_size=1),
    columns=st.none() | st.just("objects") | st.permutations(list(USUAL)),
)
def test_the_fast_path_agrees_with_the_general_rules(fast_path_schema, rows, slips, columns):
    schema = fast_path_schema
    rows[-1] |= slips
    if columns == "objects":
        columns = None
    else:
        rows = [[row[name] for name in columns or USUAL] for row in rows]
    expected = outcome(lambda: Encoder(schema).encode(Table.from_rows(rows, columns)))
    assert outcome(lambda: Encoder(schema).encode_rows(rows, columns)) == expected
    from_bytes = Encoder(schema).try_fast_path(msgspec.Raw(json.dumps(rows)), columns)
    assert slips or Encoder(schema).try_fast_path(rows, columns)
    assert slips if from_bytes is None else outcome(lambda: from_bytes) == expected


def test_a_batch_on_the_fast_path_gives_the_matrix_of_the_general_rules():
    rows = [
        [at if at % 7 else None, ["a", "b", None][at % 3], f"2024-01-{1 + at % 28:02}"] for at in range(200)
    ]
    names = ["size", "kind", "day"]
    encoder = engine.train(pl.DataFrame(rows, names, orient="row"), [0.5, 1.5] * 100, n_trees=1).encoder

    general = encoder.encode(engine.Table.from_rows(rows, names, None))
    assert_array_equal(encoder.try_fast_path(rows, names).matrix, general.matrix)
    assert encoder.try_fast_path([*rows, [1, "new", None]], names) is None
