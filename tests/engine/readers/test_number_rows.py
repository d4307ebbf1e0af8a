"""The fast path for batches of numbers gives what the general reader gives, or leaves the body to it."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.data import Encoder, preparation, prepare
from engine.data.fast_path import FastPath
from engine.errors import WealdError
from engine.limits import Limits
from engine.options import ColumnOptions
from engine.parallel import limit_threads
from engine.readers import upload
from engine.readers.csv import reader
from engine.readers.number_rows import read_number_arrays, read_number_lines

RANDOM = np.random.default_rng(0)
ROWS = (RANDOM.normal(size=(400, 2)) * 10.0 ** RANDOM.integers(-280, 280, (400, 1))).tolist()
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
    "[1, ]",
    "[1, 2,]",
    "[01, 2]",
    "[1 2, 2]",
    "[ 1 , 2 ]",
    '["a]", 2]',
    '["a\\",", 2]',
    '[{"a": 1}, 2]',
    "[1, 2],",
    "[1, 2] [1, 2]",
    "[1, nul]",
    "[1, 2, 3]",
    '{"x0": 1, "x1": 2}',
    '"ab"',
    "7",
]
FIELDS = ['"columns": ["x0", "x1"]', '"columns": ["x1", "x0"]', '"missing_values": [1]', '"rows": [[5, 6]]']


def body(model, last_row="[1, 2]", field='"explain": false'):
    return f'{{"model": "{model}", "rows": {json.dumps(ROWS)[:-1]}, {last_row}], {field}}}'.encode()


def test_the_fast_path_reads_every_number_exactly():
    doubles = RANDOM.integers(2**58, 2**63 - 2**58, 20_000).view(np.float64).tolist()
    singles = RANDOM.normal(size=20_000).astype(np.float32).tolist()
    cells = [*map(repr, doubles + singles), *(f"{x:.18e}" for x in singles), *(f"{x:.3f}" for x in singles)]
    cells += ["0.00012345678901234567", "-0", "0e999", "1E+5", "9007199254740992", "9999999999999999999"]
    numbers = read_number_lines("".join(f"{cell}\n" for cell in cells).encode(), 0, ",").numbers

    assert numbers.is_plain.all()
    assert numbers.array.tobytes() == np.array(list(map(float, cells))).tobytes()


@given(st.integers(2**52, 2**53 - 1), st.integers(-4, 10), st.integers(-1, 1), st.integers(0, 3))
def test_a_number_near_a_tie_is_right_or_left_alone(mantissa, shift, step, n_zeros):
    tie = (2 * mantissa + 1) * (2**shift if shift >= 0 else 5**-shift)
    cell = f"{tie * 10**n_zeros + step}e{min(shift, 0) - n_zeros}"
    numbers = read_number_lines(f"{cell}\n".encode(), 0, ",").numbers

    assert not numbers.is_plain[0] or numbers.array[0, 0] == float(cell)


@pytest.mark.parametrize("filler", [b"]", b'"ab"'])
def test_a_body_of_brackets_or_quotes_takes_little_memory(filler):
    content = b'{"rows": [[1, 2, 3' + filler * (2**26 // len(filler)) + b"]]}"
    tracemalloc.start()
    try:
        with limit_threads(1):
            read_number_arrays(content, Limits())
        assert tracemalloc.get_traced_memory()[1] < len(content)
    finally:
        tracemalloc.stop()


def test_only_the_envelopes_own_rows_are_taken(read):
    decoy = f'{{"other": {{"rows": {json.dumps(ROWS)}}}, "rows": [[7]]}}'

    assert read_number_arrays(decoy.encode(), Limits())
    assert read(decoy).n_rows == 1


def test_a_batch_of_numbers_needs_neither_a_table_nor_a_list(learn, encode, monkeypatch):
    schema = learn("x0,x1,y\n1,2,a\n").schema
    monkeypatch.delattr(Encoder, "encode")
    monkeypatch.delattr(FastPath, "read")

    assert encode(schema, body("m")).matrix.tolist() == [*ROWS, [1, 2]]
    assert encode(schema, "x0,x1\n" + "".join(f"{a!r},{b!r}\n" for a, b in ROWS)).matrix.tolist() == ROWS


@pytest.mark.parametrize("columns", [None, ["kind", "x", "code", "day"], ["day", "code", "x", "kind"]])
def test_categories_and_dates_among_numbers_need_no_list_of_rows(read, encode, monkeypatch, columns):
    cells = {"kind": ["red", None, "a,b"], "x": [1.5, None, 3], "code": [7, 9, None]}
    cells["day"] = ["2024-01-31", "2024-03-01", None]
    rows = list(zip(*cells.values(), strict=True))
    table = read(json.dumps({"columns": list(cells), "rows": rows}))
    data = prepare(table, ColumnOptions(categorical=["code"]), labels=[1, 2, 3])
    monkeypatch.delattr(Encoder, "encode")
    monkeypatch.delattr(FastPath, "read")
    rows = list(zip(*map(cells.get, columns or cells), strict=True))
    encoded = encode(data.schema, json.dumps({"columns": columns, "rows": rows * 200}))

    np.testing.assert_array_equal(encoded.matrix, np.tile(data.matrix, (200, 1)))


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
    monkeypatch.setattr(upload, "read_number_arrays", lambda *_: None)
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


WIDTH, N_ROWS = 110, 30
ODD_CELLS = [
    "",
    "NA",
    "NaN",
    "null",
    "007",
    "1e999",
    "+1",
    " 2",
    "-999",
    "12%",
    "true",
    "Total",
    "2.5",
    "1.250",
]
ODD_CELLS += ['"a"', '"1,5"', '"3"', '"2024-01-31"', '"a\nb"', '"x]"', "é", "\ufeff1", "1" * 25]
PLACES = st.sampled_from([0, 1, 60, 61, WIDTH - 1])


def wide_table(form, cells, names):
    if form == "json":
        rows = ",\n".join(f"[{', '.join(row)}]" for row in cells)
        return f'{{"columns": {json.dumps(names)}, "rows": [{rows}]}}'
    return "".join(form[0].join(row) + form[1:] for row in [names, *cells])


def outcome(read, text, options, told):
    try:
        data = prepare(read(text, ["y"], **told), ColumnOptions(**options), target="y")
    except WealdError as error:
        return str(error)
    return data.schema, np.nan_to_num(data.matrix, nan=-7.7).tolist(), data.targets.tolist(), data.warnings


@settings(max_examples=20, deadline=None)
@example(
    form=",\n",
    number="{:.0f}",
    cells={(-1, 0): "2.5"},
    columns={0: '"1,5"'},
    blank_row=None,
    names={},
    options={},
    told={},
)
@given(
    form=st.sampled_from(["json", ",\n", ",\r\n", "\t\n", ";\n"]),
    number=st.sampled_from(["{:.0f}", "{:.3f}", "{}"]),
    cells=st.dictionaries(
        st.tuples(st.sampled_from([0, 7, -1]), PLACES), st.sampled_from(ODD_CELLS), max_size=2
    ),
    columns=st.dictionaries(PLACES, st.sampled_from(ODD_CELLS), max_size=2),
    blank_row=st.sampled_from([None, None, None, 5]),
    names=st.dictionaries(st.sampled_from([0, 60]), st.sampled_from(["id", "", "c2"])),
    options=st.sampled_from([{}, {"categorical": ["c61"]}, {"numeric": ["c61"]}, {"ignore": ["c1"]}]),
    told=st.sampled_from([{}, {}, {"missing_values": ["-999"]}, {"decimal": ","}]),
)
def test_a_wide_table_is_learnt_as_the_general_rules_would(
    read, form, number, cells, columns, blank_row, names, options, told
):
    numbers = np.random.default_rng(0).uniform(100, 999, (N_ROWS, WIDTH)).tolist()
    rows = [[columns.get(at, number.format(value)) for at, value in enumerate(row)] for row in numbers]
    for (row, column), cell in cells.items():
        rows[row][column] = cell
    if blank_row:
        rows[blank_row] = ["null" if form == "json" else ""] * WIDTH
    text = wide_table(form, rows, [*(names.get(at, f"c{at}") for at in range(WIDTH - 1)), "y"])

    quick = outcome(read, text, options, told)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(upload, "read_number_arrays", lambda *_: None)
        patch.setattr(reader, "read_number_lines", lambda *_: None)
        assert quick == outcome(read, text, options, told)


@pytest.mark.parametrize("form", ["json", ",\n", "\t\r\n"])
def test_only_a_wide_tables_other_columns_meet_the_general_rules(learn, monkeypatch, form):
    seen, learn_column = [], preparation.learn_column
    monkeypatch.setattr(
        preparation,
        "learn_column",
        lambda cells, *rest: seen.append(cells.name) or learn_column(cells, *rest),
    )
    rows = [['"a,b"', *map(str, row), '"c"'] for row in RANDOM.normal(size=(N_ROWS, WIDTH)).tolist()]
    data = learn(wide_table(form, rows, ["kind", *(f"c{at}" for at in range(WIDTH)), "y"]))

    assert seen == ["kind"]
    assert data.matrix[:, 1:].tolist() == [list(map(float, row[1:-1])) for row in rows]
