import gzip
import io
import zipfile
import zlib
from random import Random

import polars as pl
import pytest
import xlsxwriter

from engine.data import ReadOptions
from engine.errors import BodyTooLargeError, DataError, LimitError
from engine.limits import Limits
from engine.readers import decompress, parse_json, read_body

SMALL = Limits(max_body_bytes=100_000, max_cells=50_000)
LONG_TEXT = "x" * 30_000


def saved(frame, method, **options):
    file = io.BytesIO()
    getattr(frame, method)(file, **options)
    return file.getvalue()


def workbook(cells):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for address, value in cells.items():
            sheet.write(address, value)
    return file.getvalue()


@pytest.mark.parametrize(("compress", "coding"), [(gzip.compress, "GZIP"), (zlib.compress, "deflate")])
def test_a_coding_is_undone_up_to_the_limit(compress, coding):
    content = Random(0).randbytes(100_000)
    assert decompress(compress(content), coding, SMALL) == content
    with pytest.raises(BodyTooLargeError, match="max_body_bytes"):
        decompress(compress(bytes(100_001)), coding, SMALL)
    for damaged in (compress(b"abc")[:-3], compress(b"abc") + b"more", b"a"):
        with pytest.raises(DataError, match=f"not valid {coding.lower()}"):
            decompress(damaged, coding, SMALL)


def test_gzip_files_that_were_joined_are_one():
    assert decompress(gzip.compress(b"a") + gzip.compress(b"b"), "gzip", SMALL) == b"ab"


@pytest.mark.parametrize("method", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_the_limits_hold_inside_columnar_files(read, method):
    texts = pl.DataFrame({"x": [f"{LONG_TEXT}{row}" for row in range(10)]})
    with pytest.raises(BodyTooLargeError, match="decompressed"):
        read(saved(texts, method, compression="zstd"), limits=SMALL)
    with pytest.raises(LimitError, match="max_cells"):
        read(saved(pl.DataFrame({"x": [True] * 60_000}), method, compression="zstd"), limits=SMALL)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_text_that_a_dictionary_repeats_counts_each_time(read, dtype):
    body = saved(pl.DataFrame({"x": pl.Series([LONG_TEXT] * 100, dtype=dtype)}), "write_parquet")
    with pytest.raises(BodyTooLargeError):
        read(body, limits=SMALL)


@pytest.mark.parametrize(
    ("cells", "limit"),
    [
        ({"A1": "x", "XFD1048576": 1}, "max_cells"),
        ({f"A{row}": f"{LONG_TEXT}{row}" for row in range(1, 10)}, "unpacked.*max_body_bytes"),
        ({f"A{row}": LONG_TEXT for row in range(1, 10)}, "cell by cell.*max_body_bytes"),
    ],
)
def test_the_limits_hold_inside_a_workbook(read, cells, limit):
    with pytest.raises(LimitError, match=limit):
        read(workbook(cells), limits=SMALL)


@pytest.mark.parametrize(
    ("members", "error", "message"),
    [
        ({"a.csv": "x", "b.csv": "x"}, DataError, "one table, but it has 'a.csv', 'b.csv'"),
        ({"mimetype": "x", "content.xml": "x"}, DataError, "OpenDocument"),
        ({"xl/workbook.xml": "x", "mimetype": "x"}, DataError, "OpenDocument"),
        ({"table.csv": "x" * 100_001}, BodyTooLargeError, "once unpacked"),
    ],
)
def test_a_zip_file_must_hold_one_table_within_the_limit(read, members, error, message):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(error, match=message):
        read(file.getvalue(), limits=SMALL)


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("x" + "," * 20_000 + "\n", "max_columns"),
        ("x,y\n" + ",\n" * 30_000, "max_cells"),
        ("[" + ",".join(f'{{"k{row}":1}}' for row in range(300)) + "]", "max_cells"),
        ('{"rows": ' + "[" * 40 + "]" * 40 + "}", "max_json_depth"),
        ('{"rows": ' + "[" * 40_000 + "]" * 40_000 + "}", "max_json_depth"),
        ("x" * 100_001, "max_body_bytes"),
    ],
    ids=range(6),
)
def test_text_past_a_limit_is_refused_by_its_name(read, body, limit):
    with pytest.raises(LimitError, match=limit):
        read(body, limits=SMALL)


def test_brackets_in_text_are_not_nesting():
    assert parse_json(b'["\\"' + b"[" * 100 + b'"]', SMALL) == ['"' + "[" * 100]


def test_a_bare_nan_is_null():
    assert parse_json(b'{"ballots": [[NaN, 1]]}', SMALL) == {"ballots": [[None, 1]]}


@pytest.mark.parametrize(
    "body", [b"[1e999]", b"[Infinity]", b'["\\ud800"]', bytes(range(256)), b"", b"9" * 9_000]
)
def test_json_that_cannot_be_held_gets_a_short_refusal(body):
    with pytest.raises(DataError) as caught:
        parse_json(body, SMALL)
    assert len(str(caught.value).encode()) < 200


def test_an_envelopes_other_fields_are_kept_apart():
    body = b'{"target": "y", "columns": ["x"], "rows": [[1]], "labels": [NaN]}'
    upload = read_body(body, content_type="application/json", filename=None, limits=SMALL)
    assert (upload.fields, upload.columns) == ({"target": "y", "labels": [None]}, ["x"])
    assert upload.table(ReadOptions(), []).cells(0)[0] == 1
