"""A table as people really save it gives the clean table's matrix, in training and in prediction."""

import gzip
import io
import json
import re
import unicodedata
import zipfile

import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from engine.errors import DataError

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


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def unzipped(body):
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def aligned(gap):
    rows = [re.findall(r'"[^"]*"|\S+', line) for line in SPACED.splitlines()]
    return lines(*("".join(cell + gap * (1 + 12 // len(cell)) for cell in row) for row in rows))


BOOK = workbook(Data=[FRAME.columns, *FRAME.rows()])
SPACED = FRAME.write_csv(separator=" ", null_value="NA")
ARRAYS = [list(row.values()) for row in RECORDS]
COLUMNS = {name: [row[name] for row in RECORDS] for name in FRAME.columns}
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
    "joined by cat": lines(HEADER, *LINES[:2], HEADER, LINES[2], HEADER.upper(), LINES[3]),
    "joined with BOMs and quotes": b"".join(
        part.write_csv(quote_style="always").encode("utf-8-sig") for part in (FRAME[:2], FRAME[2:])
    ),
    "aligned by spaces": aligned(" "),
    "aligned by tabs": aligned("\t"),
    "R's write.table": lines(
        " ".join(f'"{name}"' for name in FRAME.columns),
        *(f'"{index}" {line}' for index, line in enumerate(SPACED.splitlines()[1:], 1)),
    ),
    "spaces with an empty cell": FRAME.write_csv(separator=" "),
    "zip": zipped({"data/table.csv": CLEAN, "__MACOSX/data/._table.csv": "\0", "README.md": "Penguins"}),
    "zip of a workbook": zipped({"table.xlsx": BOOK}),
    "xlsx with backslashes": zipped({name.replace("/", "\\"): part for name, part in unzipped(BOOK).items()}),
    "xlsx with a second header": workbook(
        Data=[FRAME.columns, *FRAME.rows()[:2], FRAME.columns, *FRAME.rows()[2:]]
    ),
    "pandas' split": json.dumps({"columns": FRAME.columns, "index": [0, 1, 2, 3], "data": ARRAYS}),
    "pandas' table": json.dumps({"schema": {"fields": []}, "data": RECORDS}),
    "pandas' columns": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "pandas' index": json.dumps(dict(enumerate(RECORDS))),
    "a list for each column": json.dumps(COLUMNS),
    "placeholders": FRAME.write_csv(null_value="#DIV/0!"),
    "compact dates": FRAME.write_csv(date_format="%Y%m%dT000000"),
    "titles": lines("Penguins; a survey", "Target,y", "", HEADER, *LINES),
    "sep line": "sep=;\n" + FRAME.write_csv(separator=";"),
    "underlined header": lines(HEADER, "------,----,----,----,---,-", *LINES),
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
    "JSON arrays": json.dumps({"columns": FRAME.columns, "rows": ARRAYS}),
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
    "xlsx": BOOK,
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


def test_a_zip_file_within_a_zip_file_is_not_opened_as_a_workbook(learn):
    with pytest.raises(DataError, match="another zip file"):
        learn(zipped({"inner.zip": zipped({"table.csv": CLEAN})}))


def test_blank_rows_below_the_data_are_not_learnt_from(learn):
    assert_array_equal(learn(CLEAN + ",,,,,\n,,,,,\n").matrix, learn(CLEAN).matrix)


def test_names_match_however_their_words_are_parted(learn, encode):
    schema = learn("bill_length_mm,cd4-,y\n1,2,a\n").schema
    for name in ("Bill Length Mm", "billLengthMm", "Bill length (mm)", "bill.length.mm", "bill-length-mm"):
        assert encode(schema, f"Survey\n{name},cd4-\n5,6\n").matrix.tolist() == [[5, 6]]
        assert encode(schema, json.dumps([{name: 5, "CD4-": 6}])).matrix.tolist() == [[5, 6]]
    with pytest.raises(DataError, match="could mean any of"):
        encode(schema, "Bill Length Mm,bill.length.mm,cd4-\n1,2,3\n")
    with pytest.raises(DataError, match="no column 'cd4-'"):
        encode(schema, "bill_length_mm,cd4\n1,2\n")


def merged_workbook(rows, merges):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for cells in merges:
            sheet.merge_range(cells, "")
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
    return file.getvalue()


def test_a_cell_merged_down_holds_for_each_of_its_rows(learn):
    rows = [[site if row == 0 else None, row, "a"] for site in "AB" for row in range(10)]
    dataset = learn(merged_workbook([["Survey"], ["site", "x", "y"], *rows], ["A1:C1", "A3:A12", "A13:A22"]))
    assert dataset.schema.names == ["site", "x"]
    assert dataset.matrix[:, 0].tolist() == [0] * 10 + [1] * 10


@pytest.mark.parametrize(
    ("head", "merges"),
    [
        ([["bill", None, "y"], ["length", "depth"]], ["A1:B1", "C1:C2"]),
        ([["bill", None, "y"], ["length", "depth"], []], ["A1:B1"]),  # as pandas writes a MultiIndex
        ([["Survey"], ["bill", None, "y"], ["length", "depth"]], ["A1:C1", "A2:B2", "C2:C3"]),
    ],
)
def test_a_heading_over_several_columns_is_joined_to_their_names(read, learn, encode, head, merges):
    book = merged_workbook([*head, [1, 2, "a"], [3, 4, "b"]], merges)
    assert read(book).names == ["bill length", "bill depth", "y"]
    assert encode(learn(book).schema, book).matrix.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "text", ["a\t\tb\ty\n1\t2\t\tp\n", "  a  b y\n0  1  2 p\n", 'a   b\t"y"\n1    2\tp\n']
)
@pytest.mark.parametrize("told", [{}, {"delimiter": "space"}])
def test_aligned_columns_are_read_with_or_without_the_option(read, text, told):
    table = read(text, ["y"], **told)
    assert [table.cells(table.names.index(name))[0] for name in "aby"] == ["1", "2", "p"]


@pytest.mark.parametrize("wanted", [[], ["city"]])
def test_spaces_within_one_column_part_nothing(read, wanted):
    assert read("city\nNew York\nLos Angeles\nSan Diego\n", wanted).names == ["city"]


def test_r_puts_a_backslash_before_a_quote(learn):
    dataset = learn('"a" "y"\n"Mazda RX4" "say \\"hi\\"" "p"\n"Fiat 128" "no" "q"\n')
    assert dataset.schema.columns[0].categories == ["no", 'say "hi"']
