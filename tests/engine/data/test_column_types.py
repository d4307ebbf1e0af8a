import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from engine.data import Encoder, Table, prepare
from engine.errors import DataError, LimitError, OptionError
from engine.limits import Limits
from engine.options import ColumnOptions

NAN = np.nan
NOON = dt.datetime(2024, 1, 31, 12, tzinfo=dt.UTC).timestamp()
MIDNIGHT = NOON - 43_200


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        *[(" 2.5 ", 2.5), ("1e-9", 1e-9), ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1\u202f234,5", 1234.5)],
        *[("1'234.5", 1234.5), ("12,34,567", 1234567), ("1.234.567", 1234567), ("0,125", 0.125)],
        *[("$1,200.50", 1200.5), ("-$5", -5), ("12,50 €", 12.5), ("CHF 7", 7), ("12.3%", 0.123)],
        *[("(3.5)", -3.5), ("3.5-", -3.5), ("\u22123.5", -3.5), ("\uff11\uff12", 12)],
        *[(spelling, NAN) for spelling in ("", " ", "NA", "N/A", "null", "NaN", "?", "#N/A", None, NAN)],
    ],
)
def test_numbers_are_read_however_they_are_dressed(learn, cell, number):
    assert_array_equal(learn(x=[cell, "1"]).matrix[:, 0], [number, 1])


@pytest.mark.parametrize("cell", ["10²", "1,2,3", "5 kg", "1-2", "--5", "1.2.3"])
def test_what_only_resembles_a_number_is_refused_with_its_row(learn, cell):
    with pytest.raises(DataError) as caught:
        learn(x=[*range(20), cell])
    assert [(place.column, place.row) for place in caught.value.places] == [("x", 21)]


def test_a_typed_number_is_not_parsed_again_beside_decimal_commas(learn):
    assert learn(x=[1.234, "2,5", 7]).matrix[:, 0].tolist() == [1.234, 2.5, 7]


def test_numbers_keep_every_bit(learn):
    values = [1.0000000000000002, 1.0000000000000004, 1e308, 1.6e308, 1700000001, 1e-9]
    assert learn(x=values).matrix[:, 0].tolist() == values
    assert learn(x=list(map(repr, values))).matrix[:, 0].tolist() == values


@pytest.mark.parametrize("cell", [np.inf, "-inf", "1e999", 10**400])
def test_an_infinity_is_refused_with_its_place(learn, cell):
    with pytest.raises(DataError, match=r"'x' must be finite, but row 2"):
        learn(x=[1, cell])


def test_a_few_values_with_text_among_them_are_categories(learn):
    dataset = learn(x=["0", "1", "2"] * 10 + ["3+"])
    assert dataset.schema.columns[0].categories == ["0", "1", "2", "3+"]
    assert "'3+' in row 31" in dataset.warnings[0]


def test_leading_zeros_make_codes_unless_the_column_is_named_numeric(learn):
    assert learn(x=["02134", "10001"]).schema.columns[0].categories == ["02134", "10001"]
    assert learn({"numeric": ["x"]}, x=["02134", "10001"]).matrix[:, 0].tolist() == [2134, 10001]


def test_categories_do_not_depend_on_row_order_or_types(learn):
    typed = learn({"categorical": ["x"]}, x=[10, 2.0, None, 2.5])
    text = learn({"categorical": ["x"]}, x=["2.5", "", "2", "10"])
    assert typed.schema == text.schema
    assert typed.schema.columns[0].categories == [None, 10, 2, 2.5]


def test_long_codes_stay_apart(learn):
    codes = [2**53, 2**53 + 1, 2**70, 2**70 + 1, 0.5]
    assert learn({"categorical": ["x"]}, x=codes).schema.features[0].n_categories == 5


def test_case_padding_and_unicode_form_do_not_split_a_category(learn):
    dataset = learn(x=["Île", "île ", "I\u0302le", "Île", "Dream"])
    assert dataset.schema.columns[0].categories == ["Dream", "Île"]
    assert "one category" in dataset.warnings[0]


def test_json_keeps_na_as_text(learn):
    assert learn(x=["NA", "ZA"]).schema.columns[0].categories == ["NA", "ZA"]


def test_missing_values_apply_to_typed_numbers_and_are_remembered(learn):
    dataset = learn(read={"missing_values": [-999, "-"]}, x=[1, -999, "-", 4])
    assert_array_equal(dataset.matrix[:, 0], [1, NAN, NAN, 4])
    assert np.isnan(Encoder(dataset.schema).encode_rows([{"x": -999.0}]).matrix).all()
    assert np.isnan(Encoder(dataset.schema).matrix_of(np.array([[-999.0]]))).all()


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        *[(day, MIDNIGHT) for day in ("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024")],
        *[(day, MIDNIGHT) for day in ("31 Jan 2024", "31-JAN-24", "January 31, 2024", dt.date(2024, 1, 31))],
        *[(noon, NOON) for noon in ("2024-01-31 12:00:00", "2024-01-31T12:00Z", "1/31/2024 12:00 PM")],
        *[("2024-01-31T13:30:00+01:30", NOON), ("2024-01-31T12:00:00.25", NOON + 0.25)],
        *[("14:30", 52_200), ("12:05:01 am", 301), (dt.time(14, 30), 52_200)],
    ],
)
def test_dates_and_times_become_seconds(learn, cell, seconds):
    assert_array_equal(learn(x=[cell, None]).matrix[:, 0], [seconds, NAN])


def test_a_moment_also_gives_its_weekday_month_and_time(learn):
    dataset = learn(sold=["2024-01-31 12:00:00", "2024-02-04 01:00:00"] * 20)
    shown = {
        f.name: f.show(value) for f, value in zip(dataset.schema.features, dataset.matrix[1], strict=True)
    }
    assert shown == {
        "sold": "2024-02-04T01:00:00",
        "sold (weekday)": "Sunday",
        "sold (month)": "February",
        "sold (time of day)": "01:00:00",
    }


def test_an_ambiguous_date_asks_for_date_format_which_settles_it(learn):
    days = ["01/02/2024", "03/04/2024"]
    with pytest.raises(DataError, match=r"ambiguous.*date_format"):
        learn(x=days)
    told = learn(read={"date_format": "%m/%d/%Y"}, x=days)
    assert_array_equal(told.matrix, learn(x=["2024-01-02", "2024-03-04"]).matrix)


def test_date_format_reads_dates_written_as_numbers(learn):
    dataset = learn(read={"date_format": "%Y%m%d"}, x=[20240131, None], z=[5, 6])
    assert [column.type for column in dataset.schema.columns] == ["date", "numeric"]
    assert dataset.matrix[0, 0] == MIDNIGHT


def test_a_day_that_does_not_exist_is_refused(learn):
    with pytest.raises(DataError, match="row 11 holds '2023-02-29'"):
        learn(x=[f"2023-02-{day}" for day in range(19, 30)])


def test_the_reading_of_a_short_year_is_said(learn):
    assert "read as 2015-01-24" in learn(x=["24-01-15", "25-01-15"]).warnings[0]


def test_versions_are_not_dates(learn):
    assert learn(x=["1.2.10", "1.3.11"]).schema.columns[0].type == "categorical"


def test_an_index_free_text_and_an_empty_column_are_left_out_unless_named(learn):
    columns = {"id": range(60), "note": [f"n{row}" for row in range(60)], "void": [None] * 60, "x": range(60)}
    dataset = learn(**columns)
    assert dataset.schema.names == ["x"]
    assert len(dataset.warnings) == 3
    assert learn({"numeric": ["id"], "categorical": ["note"]}, **columns).schema.names == ["id", "note", "x"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": ["masss"]}, "nearest is 'mass'"),
        ({"ignore": ["mass"], "numeric": ["MASS"]}, "both `ignore` and `numeric`"),
        ({"weight": "y"}, "both `target` and `weight`"),
    ],
)
def test_options_that_name_columns_wrongly_are_refused(learn, options, message):
    with pytest.raises(OptionError, match=message):
        learn(options, mass=[1, 2])


def test_a_column_of_lists_is_left_out_but_one_list_among_cells_is_refused(learn):
    dataset = learn(x=[1, 2], tags=[None, ["a"]])
    assert dataset.schema.names == ["x"]
    assert "'tags' holds lists" in dataset.warnings[0]
    with pytest.raises(DataError, match="'tags' holds a list in row 2"):
        learn(x=[1, 2], tags=["a", ["a"]])
    assert learn({"ignore": ["tags"]}, x=[1, 2], tags=["a", ["a"]]).schema.names == ["x"]


def test_a_misspelt_key_is_refused_but_an_omitted_one_is_missing():
    first = {"mass": 1, "bill": 2, "y": "a"}
    with pytest.raises(DataError) as caught:
        prepare(Table.from_rows([first, {"mas": 3, "bill": 4, "y": "b"}]), ColumnOptions(), target="y")
    assert [(place.column, place.row) for place in caught.value.places] == [("mass", 2)]
    sparse = prepare(Table.from_rows([first, {"Bill": 4, "y": "b"}]), ColumnOptions(), target="y")
    assert_array_equal(sparse.matrix, [[1, 2], [NAN, 4]])
    assert "lack 'mass'" in sparse.warnings[0]


@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8", "int64"])
@pytest.mark.parametrize("order", "CF")
def test_a_numeric_array_passes_through_with_its_ranges(dtype, order):
    array = np.random.default_rng(0).uniform(0, 200, (70_001, 3)).astype(dtype, order=order)
    array[-1, 1] = 250
    dataset = prepare(Table.of(array), ColumnOptions(), labels=np.arange(len(array)) % 2)
    assert dataset.matrix is array
    assert [(c.low, c.high) for c in dataset.schema.columns] == list(
        zip(array.min(0), array.max(0), strict=True)
    )


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64"])
@pytest.mark.parametrize("order", "CF")
def test_an_array_with_categories_gives_what_its_frame_would(dtype, order):
    array = np.random.default_rng(0).uniform(0, 50, (300, 5)).astype(dtype, order=order)
    array[:, 1] = array[:, 1] // 10 * 3
    if dtype != "int64":
        array[::7, :3], array[:, 3] = NAN, NAN
    options, labels = ColumnOptions(categorical=["x1"]), [None, *"ab" * 149, "a"]
    frame = pl.DataFrame(array, [f"x{index}" for index in range(5)], orient="row")

    found, expected = (prepare(Table.of(table), options, labels=labels) for table in (array, frame))

    assert (found.schema, found.warnings) == (expected.schema, expected.warnings)
    assert_array_equal(found.matrix, expected.matrix, strict=True)
    assert found.matrix.flags.c_contiguous  # the rules for each column would lay it out by column


@pytest.mark.parametrize("categorical", [[], ["x0"]])
def test_an_infinity_in_an_array_is_refused_with_its_place(categorical):
    table, options = Table.of(np.array([[1, NAN], [2, -np.inf]])), ColumnOptions(categorical=categorical)
    with pytest.raises(DataError, match="'x1' must be finite, but row 2"):
        prepare(table, options, labels=["a", "b"])


def test_a_data_frame_gives_what_its_text_would(learn):
    zoned = pl.Series([dt.datetime(2024, 1, 31, 13), None]).dt.replace_time_zone("Europe/Berlin")
    frame = pl.DataFrame({"at": zoned, "sum": [Decimal("0.1"), Decimal("2.7")], "ok": [True, False]})
    frame = frame.with_columns(kind=pl.Series(["b", "a"], dtype=pl.Categorical))
    text = learn(at=["2024-01-31T12:00:00", ""], sum=["0.1", "2.7"], ok=["TRUE", "False"], kind=["b", "a"])
    typed = prepare(Table.of(frame), ColumnOptions(), labels=["a", "b"])
    assert typed.schema.columns == text.schema.columns
    assert_array_equal(typed.matrix, text.matrix)


def test_too_many_columns_are_refused():
    with pytest.raises(LimitError, match="max_columns"):
        prepare(Table.of(np.zeros((2, 3))), ColumnOptions(), labels=[0, 1], limits=Limits(max_columns=2))


def test_text_in_json_is_read_with_the_mark_that_json_showed_in_training(learn):
    schema = learn(rate=["1,5", "2"], price=["6.825", "1.200"]).schema

    assert Encoder(schema).encode_rows([{"rate": "2", "price": "1.200"}]).matrix.tolist() == [[2, 1200]]
