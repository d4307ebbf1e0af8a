import csv
import io
import json
import re
from random import Random

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.data import Encoder, ReadOptions
from engine.errors import WealdError
from engine.limits import Limits
from engine.readers import write_csv
from engine.readers.csv import scanning
from engine.readers.csv.plain import encode_plain_text

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
DELIMITERS = st.sampled_from(",;\t|")
TEXT = st.text("ab1 ,;|\t\n\"'é", max_size=6)
GRIDS = st.integers(2, 4).flatmap(lambda n: st.lists(st.lists(TEXT, min_size=n, max_size=n), min_size=1))
PIECES = [*',,,;;\t"\n\n\r.-% y\x00é', "1", "2.5", "007", "NA", "1e999", "31/01/2024", "12:30", "Total", "kg"]


def as_csv(rows, delimiter, **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


@seeded
@given(
    GRIDS, DELIMITERS, st.sampled_from(["\n", "\r\n"]), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
)
def test_whatever_a_csv_writer_wrote_is_read_back(read, rows, delimiter, line_end, quoting):
    names = [f"c{index}" for index in range(len(rows[0]))]
    table = read(as_csv([names, *rows], delimiter, lineterminator=line_end, quoting=quoting), names[-1:])
    assert table.names == names
    assert [[table.cells(at)[row] or "" for at in range(len(names))] for row in range(table.n_rows)] == rows


@seeded
@given(st.lists(st.lists(TEXT, min_size=1, max_size=40), min_size=1), DELIMITERS)
def test_cells_are_counted_across_chunks(rows, delimiter):
    text = as_csv(rows, delimiter, lineterminator="\n").encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "_CHUNK_BYTES", 128)
        counts = [count for chunk in scanning.count_cells(text, delimiter) for count in chunk]
    assert counts == list(map(len, rows))


def outcome(encode):
    try:
        matrix, warnings, *_ = encode()
    except WealdError as error:
        return [(place.column, place.row) for place in error.places]
    return repr((matrix + 0).tolist()), warnings


ODD_CELLS = st.sampled_from(
    ["", " ", "NA", "null", "nan", "inf", "007", "1.", "+1", "Total", "kg", "-", "true", "1,2"]
)
PLAIN_ROWS = st.tuples(
    st.sampled_from(["1", "192.168.100.200"]),
    st.sampled_from(["red", "Blue"]),
    st.sampled_from(["6.825", "-0"]) | st.floats(-50, 50).map(repr),
).map(list)


@seeded
@given(
    st.lists(PLAIN_ROWS, min_size=1, max_size=6),
    st.lists(st.tuples(st.integers(-1, 0), st.integers(0, 2), ODD_CELLS), max_size=3),
)
def test_the_fast_path_for_plain_csv_agrees_with_the_general_reader(learn, read, encode, rows, slips):
    schema = learn("kind,x,y\nred,1.5,a\nblue,9,b\n").schema
    for row, column, cell in slips:
        rows[row][column] = cell
    body = "extra,kind,x\n" + "\n".join(map(",".join, rows))
    assert slips or encode_plain_text(body.encode(), Encoder(schema), ReadOptions(), Limits())
    assert outcome(lambda: encode(schema, body)) == outcome(
        lambda: Encoder(schema).encode(read(body, schema.names))
    )


def refusal_or_sound_dataset(learn, body):
    try:
        dataset = learn(body)
    except WealdError as error:
        return 0 < len(str(error).encode()) < 1_000
    return dataset.matrix.shape == (len(dataset.targets), len(dataset.schema.features))


@seeded
@given(st.sampled_from(["", "x,y\n", "x;z;y\n"]), st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_is_read_or_refused(learn, header, pieces):
    assert refusal_or_sound_dataset(learn, header + "".join(pieces))


@seeded
@given(
    st.lists(
        st.fixed_dictionaries({}, optional=dict.fromkeys("xXy", st.sampled_from([*PIECES, 1, 0.5, None])))
    )
)
def test_any_records_are_read_or_refused(learn, rows):
    assert refusal_or_sound_dataset(learn, json.dumps({"rows": rows}))


@pytest.mark.parametrize("method", ["write_parquet", "write_ipc", "write_ipc_stream", "write_excel"])
def test_a_damaged_file_is_read_or_refused(learn, method):
    file, random = io.BytesIO(), Random(0)
    getattr(pl.DataFrame({"x": [1.5, None, 3], "y": ["a", "b", "a"]}), method)(file)
    for _ in range(100):
        body = bytearray(file.getvalue())
        body[random.randrange(len(body))] = random.randrange(256)
        assert refusal_or_sound_dataset(
            learn, bytes(body[: random.choice([None, random.randrange(len(body))])])
        )


@seeded
@given(st.text('=+-@ \t\r\n;,"a1', max_size=6), st.sampled_from(",;\t"))
def test_no_written_cell_starts_a_formula(text, delimiter):
    written = write_csv({text: [text], "n": [1]}).decode()
    for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter):
        assert not any(re.match(r"\s*(?:[=+@]|-(?!\d))", cell) for cell in row)


def test_written_numbers_stay_numbers_and_every_row_is_kept():
    written = write_csv({"=a": [-1.5, "-2", "-2+3", None, True, float("nan")]})
    assert written.decode().splitlines() == ["'=a", "-1.5", "-2", "'-2+3", '""', "true", '""']
