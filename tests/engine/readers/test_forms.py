"""A table as people really save it gives the clean table's matrix, in training and in prediction."""

import gzip
import io
import json
import unicodedata

import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

CLEAN = """island,sold,mass,bill,zip,y
Dream,2024-01-15,3750,39.1,02134,a
"Biscoe, N",2024-02-03,5200,46.25,10001,b
Île,2024-03-28,,1238.5,02134,a
Dream,2024-11-02,4100,-3.5,10001,b
"""
GERMAN = """Pinguine;;;;;\r
;;;;;\r
Island ;Sold;Mass;Bill;Zip;Y\r
Dream;15.01.2024;3.750;39,1;02134;a\r
Biscoe, N;03.02.2024;5.200;46,25;10001;b\r
Île;28.03.2024;#NV;1.238,50;02134;a\r
Dream;02.11.2024;4.100;-3,5;10001;b\r
Summe;;13.050;1.320,35;;\r
""".encode("cp1252")
HEADER, *LINES = CLEAN.splitlines()
FRAME = pl.read_csv(CLEAN.encode(), try_parse_dates=True, schema_overrides={"zip": pl.String})
RECORDS = json.loads(FRAME.write_json())


def lines(*parts):
    return "\n".join(parts) + "\n"


def saved(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd.mm.yyyy", "in_memory": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 1, row)
    return file.getvalue()


FORMS = {
    "semicolons": FRAME.write_csv(separator=";"),
    "tabs": FRAME.write_csv(separator="\t"),
    "bars": FRAME.write_csv(separator="|"),
    "quoted decimal commas": FRAME.write_csv(decimal_comma=True),
    "German Excel": GERMAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": FRAME.write_csv(separator="\t").encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty lines": lines("", HEADER, LINES[0], "", "  ", *LINES[1:], "", ""),
    "rows of delimiters below": CLEAN + ",,,,,\n,,,,,\n",
    "titles": lines("Penguins; a survey", "Target,y", "", HEADER, *LINES),
    "sep line": "sep=;\n" + FRAME.write_csv(separator=";"),
    "units": lines(HEADER, ",,g,(mm),,", *LINES),
    "dashes for units": lines(HEADER, ",,-,-,,", *LINES),
    "totals": CLEAN + "Total,,13050,1320.35,,\n",
    "unmarked totals": CLEAN + ",,13050,1320.35,,\n",
    "note below": CLEAN + "\nSource: a survey,,,,,\n(4 rows)\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "padded names": lines(" ISLAND ,Sold ,Mass,bill,zip, Y", *LINES),
    "all quoted": FRAME.write_csv(quote_style="always"),
    "spaces after delimiters": CLEAN.replace(",", ", ").replace("Biscoe,  N", "Biscoe, N"),
    "trailing delimiters": lines(*(line + "," for line in (HEADER, *LINES))),
    "trailing delimiters on rows only": lines(HEADER, *(line + "," for line in LINES)),
    "pandas index": lines("," + HEADER, *(f"{index},{line}" for index, line in enumerate(LINES))),
    "R row names": lines('"island"' + HEADER[6:], *(f'"{index}",{line}' for index, line in enumerate(LINES))),
    "NA": FRAME.write_csv(null_value="NA"),
    "thousands": CLEAN.replace("3750", '"3,750"').replace("1238.5", '"$1,238.50"'),
    "American dates": FRAME.write_csv(date_format="%m/%d/%Y"),
    "gzip file": gzip.compress(CLEAN.encode()),
    "JSON": json.dumps({"rows": RECORDS}),
    "JSON arrays": json.dumps({"columns": FRAME.columns, "rows": [list(row.values()) for row in RECORDS]}),
    "bare JSON list": json.dumps(RECORDS, indent=2),
    "JSON with NaN": json.dumps({"rows": RECORDS}).replace("null", "NaN"),
    "JSON in UTF-16": json.dumps({"rows": RECORDS}, ensure_ascii=False).encode("utf-16"),
    "JSON Lines": FRAME.write_ndjson(),
    "JSON Lines with NaN": FRAME.write_ndjson().replace("null", "NaN").replace("\n", "\r\n\r\n"),
    "JSON Lines with CR": FRAME.write_ndjson().replace("\n", "\r"),
    "Parquet": saved(FRAME.write_parquet),
    "Parquet in groups": saved(FRAME.write_parquet, row_group_size=2, compression="snappy"),
    "Arrow file": saved(FRAME.cast({"island": pl.Categorical}).write_ipc, compression="zstd"),
    "Arrow stream": saved(FRAME.write_ipc_stream),
    "xlsx": workbook(Data=[FRAME.columns, *FRAME.rows()]),
    "xlsx with a cover": workbook(Cover=[["Hello"]], Data=[["Penguins"], [], FRAME.columns, *FRAME.rows()]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_trains_like_the_clean_table(learn, form):
    clean, dataset = learn(CLEAN), learn(FORMS[form])
    assert_array_equal(dataset.matrix, clean.matrix)
    assert_array_equal(dataset.targets, clean.targets)
    assert [c.categories for c in dataset.schema.columns] == [c.categories for c in clean.schema.columns]


@pytest.mark.parametrize("form", FORMS)
def test_a_form_is_encoded_like_the_clean_table_and_the_reverse(learn, encode, form):
    clean = learn(CLEAN)
    assert_array_equal(encode(clean.schema, FORMS[form]).matrix, clean.matrix)
    assert_array_equal(encode(learn(FORMS[form]).schema, FORMS["JSON"]).matrix, clean.matrix)


@pytest.mark.parametrize("index", range(4))
def test_a_row_alone_is_encoded_as_in_its_batch(learn, encode, index):
    german, (*_, header, first, second, third, fourth, _) = learn(GERMAN), GERMAN.splitlines()
    alone = header + b"\n" + (first, second, third, fourth)[index]
    for body in (alone, lines(HEADER, LINES[index]), json.dumps(RECORDS[index])):
        assert_array_equal(encode(german.schema, body).matrix[0], german.matrix[index])


def test_what_was_skipped_or_assumed_is_said(learn):
    assert learn(CLEAN).warnings == []
    encoding, title, totals = learn(GERMAN).warnings
    assert "Windows-1252" in encoding
    assert title == "Skipped 1 row above the header."
    assert totals == "Skipped row 5, which gives totals."


def test_a_sheet_is_chosen_by_name_or_number(learn):
    book = workbook(Old=[["x", "y"], [1, "a"]], New=[["x", "y"], [2, "a"]])
    assert "set `sheet`" in learn(book).warnings[0]
    assert [learn(book, sheet=sheet).matrix.item() for sheet in (None, "new", 2)] == [1, 2, 2]


def test_a_workbook_keeps_numbers_exact_and_whole_labels_whole(learn):
    dataset = learn(workbook(Data=[["x", "y"], [1.5e-12, 1], [1.234, 2], ["2,5", 1], [7, 2]]))
    assert dataset.matrix[:, 0].tolist() == [1.5e-12, 1.234, 2.5, 7]
    assert repr(dataset.schema.target.classes) == "[1, 2]"
