"""What a column means, when it is written as people write it."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from engine.data import Encoder, Schema, Table, prepare
from engine.errors import DataError
from engine.options import ColumnOptions

NAN = np.nan
POWERS = [f"{power} bhp" for power in range(50, 200, 5)]


def encoded(dataset, *cells):
    """By the schema as a model's file holds it."""
    schema = Schema.model_validate_json(dataset.schema.model_dump_json())
    return Encoder(schema).encode_rows([{"x": cell} for cell in cells]).matrix[:, 0]


def seconds(*moment):
    return dt.datetime(*moment, tzinfo=dt.UTC).timestamp()


def test_numbers_in_one_unit_are_numbers(learn):
    dataset = learn(x=[*POWERS, "60", "null bhp", "bhp"])
    assert_array_equal(dataset.matrix[:, 0], [*range(50, 200, 5), 60, NAN, NAN])
    assert dataset.warnings == ["Column 'x' was read as numbers in 'bhp': '50 bhp' is 50."]
    assert encoded(dataset, "52 bhp", "193BHP", "190", 191).tolist() == [52, 193, 190, 191]
    with pytest.raises(DataError, match="numbers in 'bhp', but row 1 holds '40 kW'"):
        encoded(dataset, "40 kW")


@pytest.mark.parametrize("unit", [" km/h", "°C", " sq. ft.", " m²", " m2", " l/100km", '"', " days", "k"])
def test_units_are_read_however_they_are_spelt(learn, unit):
    assert learn(x=[f"{number}{unit}" for number in ("1,200.5", -3, 7)]).matrix[:, 0].tolist() == [
        1200.5,
        -3,
        7,
    ]


def test_a_few_cells_in_another_unit_are_missing_and_named(learn):
    dataset = learn(x=[*POWERS, "90 kW"])
    assert np.isnan([dataset.matrix[-1, 0], *encoded(dataset, "40 kW")]).all()
    assert "another unit, such as '90 kW'" in dataset.warnings[0]


@pytest.mark.parametrize("cells", [["3 kg", "400 g", "2 kg", "900 g"], ["3 MW", "4 mW", "5 MW", "6 mW"]])
def test_two_units_are_never_one_scale(learn, cells):
    dataset = learn(x=cells)
    assert dataset.schema.columns[0].type == "categorical"
    assert "several units" in dataset.warnings[0]
    assert np.isnan(learn({"numeric": ["x"]}, x=cells).matrix).sum() == 2


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["4th", "5th", "6th"],
        ["1 Jan", "2 Jan", "3 Jan"],
        ["01A", "02A", "03A"],
        ["1k", "2k", "3k", "900"],
    ],
)
def test_what_only_resembles_a_unit_is_not_one(learn, cells):
    assert learn(x=cells).schema.columns[0].type == "categorical"


def test_cells_may_repeat_the_unit_that_the_columns_name_gives(learn):
    encoder = Encoder(learn(mass_g=[3000, 5000]).schema)
    assert encoder.encode_rows([["3750 g"]]).matrix.item() == 3750
    with pytest.raises(DataError, match="row 1 holds '4 kg'"):
        encoder.encode_rows([["4 kg"]])


def test_a_target_may_have_a_unit(learn):
    dataset = learn(x=range(30), y=POWERS)
    assert dataset.targets.tolist() == list(range(50, 200, 5))
    assert Encoder(dataset.schema).encode_labelled(Table.from_rows([[1, "52 bhp"]])).targets.tolist() == [52]


DURATIONS = {
    **{"2h 50m": 10_200, "19h": 68_400, "26:03:04": 93_784, "1 days 02:03:04": 93_784, "5m": 300, "0": 0},
    **{"1 day, 2:03:04.5": 93_784.5, "-1 days +23:00:00": -3_600, "PT2H50M": 10_200, "P1DT1S": 86_401},
    **{"1 hour and 5 mins": 3_900, "1:23.5": 83.5, "-0:00:30": -30},
}


def test_durations_are_seconds_as_from_a_typed_column(learn):
    typed = pl.DataFrame({"x": [dt.timedelta(seconds=value) for value in DURATIONS.values()]})
    for dataset in (
        learn(x=list(DURATIONS)),
        prepare(Table.of(typed), ColumnOptions(), labels=range(len(typed))),
    ):
        assert dataset.matrix[:, 0].tolist() == list(DURATIONS.values())
        assert encoded(dataset, *DURATIONS, 12).tolist() == [*DURATIONS.values(), 12]


@pytest.mark.parametrize(("other", "value"), [("12:30", 45 * 3_600 + 720), ("1:02:03", 45 * 60 + 12)])
def test_a_short_clock_is_in_minutes_only_beside_one_with_seconds(learn, other, value):
    dataset = learn(x=["45:12", other])
    assert dataset.matrix[0, 0] == encoded(dataset, "45:12")[0] == value


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *[
            (day, (2022, 1, 31))
            for day in ("20220131T000000", "31JAN2022", "31st of January 2022", "Jan. 31, 2022")
        ],
        *[
            (month, (2022, 4, 1))
            for month in ("2022-04", "Apr-2022", "April 2022", "04/2022", "2022M4", "2022-Apr")
        ],
        *[(quarter, (2022, 4, 1)) for quarter in ("2022Q2", "2022 Q2", "Q2 2022")],
        *[
            (evening, (2022, 1, 31, 18))
            for evening in (
                *(
                    "20220131T1800Z",
                    "20220131 180000",
                    "31/01/2022 18.00.00",
                    "31JAN2022:18:00:00",
                    "1/31/2022 6 p.m.",
                ),
                *(
                    "Mon, 31 Jan 2022 19:00:00 +0100",
                    "Mon Jan 31 18:00:00 +0000 2022",
                    "Mon Jan 31 18:00:00 2022",
                ),
            )
        ],
    ],
)
def test_rarer_layouts_of_dates_are_dates(learn, cell, moment):
    assert learn(x=[cell]).matrix[0, 0] == seconds(*moment)


@pytest.mark.parametrize("cell", ["18.00.00", "6 pm", "6:00 p.m."])
def test_rarer_layouts_of_times_are_times(learn, cell):
    dataset = learn(x=[cell])
    assert (dataset.schema.columns[0].type, dataset.matrix.item()) == ("time", 18 * 3_600)


def test_seasons_are_not_months(learn):
    seasons = [f"{year}-{year - 1999:02}" for year in range(2000, 2013)]
    assert learn(x=seasons).schema.columns[0].type == "categorical"


@pytest.mark.parametrize("read", [{}, {"date_format": "%d/%m/%y"}])
@pytest.mark.parametrize("years", [[1950, 1960, 1985], [1955, 1999, 2004], [2020, 2030, 2045], [1975, 2024]])
def test_two_digit_years_lie_together_and_their_century_is_named(learn, read, years):
    dataset = learn(read=read, x=[f"15/06/{year % 100:02}" for year in years])
    assert dataset.matrix[:, 0].tolist() == [seconds(year, 6, 15) for year in years]
    assert set(encoded(dataset, f"{years[0]}-06-15", f"15/06/{years[0] % 100}")) == {dataset.matrix[0, 0]}
    assert f"read as {years[0]}-06-15" in dataset.warnings[0]
    assert "century" in dataset.warnings[0]


def test_time_since_1970_is_read_for_a_column_of_dates(learn):
    days = [seconds(1965, 5, 1), 0, seconds(1971, 2, 3), seconds(2024, 1, 31)]
    assert (
        encoded(learn(x=["1960-01-01", "2020-01-01"]), *(int(day * 1_000) for day in days)).tolist() == days
    )
    recent = learn(x=["2023-01-01", "2024-01-01"])
    assert encoded(recent, days[-1], None)[0] == encoded(recent, str(int(days[-1] * 1_000)))[0] == days[-1]
    with pytest.raises(DataError, match="holds dates, but row 1 holds 45322"):
        encoded(recent, 45_322)


@pytest.mark.parametrize("sign", [".", "-", "#DIV/0!", "..", "\u2014", "#WERT!"])
@pytest.mark.parametrize("count", [5, 20])
@pytest.mark.parametrize("cell", ["{}", "19{:02}-01-01", "{} kg"])
def test_placeholders_are_missing_values_with_a_warning(learn, sign, count, cell):
    dataset = learn(x=[sign] * count + [cell.format(row) for row in range(count, 100)])
    assert np.isnan(dataset.matrix[:, 0]).sum() == count
    assert dataset.warnings[0] == f"In column 'x', '{sign}' was read as a missing value."


def test_a_placeholder_is_no_label_among_numbers_but_a_class_among_signs(learn):
    assert learn(x=range(5), y=[0, 1, 0, 1, "-"]).schema.target.classes == [0, 1]
    assert learn(x=range(4), y=["+", "-"] * 2).schema.target.classes == ["+", "-"]


@pytest.mark.parametrize(
    "name", ["customer_id", "PassengerId", "row_id", "No", "X", "Sl. No.", "#", "userid"]
)
def test_a_column_that_numbers_the_rows_is_left_out_if_others_remain(learn, name):
    dataset = learn(**{name: range(1, 101), "noise": [0.5] * 100})
    assert dataset.schema.names == ["noise"]
    assert repr(name) in dataset.warnings[0]
    assert learn(**{name: range(1, 101)}).schema.names == [name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[(name, range(1, 101)) for name in ("year", "dose", "acid", "x", "week_no")],
        *[("store_id", [1, 2] * 50), ("NO", range(0, 700, 7)), ("X", range(100, 0, -1))],
        ("index", np.linspace(99, 120, 100).tolist()),
    ],
)
def test_a_column_is_kept_unless_name_and_values_both_say_index(learn, name, values):
    assert learn(**{name: values, "noise": [0.5] * 100}).schema.names == [name, "noise"]


def test_an_id_is_left_out_though_a_few_come_twice(learn):
    assert learn(id=[*range(98), 3, 4], x=[0.5] * 100).schema.names == ["x"]


def test_categories_that_differ_in_a_full_stop_are_named(learn):
    assert "such as 'Dream', 'Dream.'" in learn(x=["Dream", "Dream."]).warnings[0]


def test_a_unit_is_found_below_many_placeholders(learn):
    assert learn(x=["-"] * 100 + POWERS).matrix[-1, 0] == 195


def test_a_number_finds_the_one_category_with_its_value(learn):
    assert encoded(learn(x=["True", "False"]), 1, 0, "1", 1.0).tolist() == [1, 0, 1, 1]
    assert_array_equal(encoded(learn(x=["02134", "10001", "07", "007"]), 2134, "2134", 7), [1, 1, NAN])


def test_a_schema_from_before_that_rule_reads_as_it_did():
    column = {"name": "x", "type": "categorical", "categories": [False, True]}
    schema = Schema(columns=[column], target={"name": "y", "task": "regression"}, layout=["x", "y"])
    assert_array_equal(Encoder(schema).encode_rows([[1], [True]]).matrix[:, 0], [NAN, 1])


def test_evaluation_refuses_labels_that_are_mostly_new(learn):
    encoder = Encoder(learn(x=[1, 2], y=["no", "yes"]).schema)
    with pytest.raises(DataError, match=r"never saw: 'no\.', 'yes\.'.*classes are 'no', 'yes'"):
        encoder.encode_labelled(Table.from_rows([[1, "no."], [2, "yes."]]))
    flags = Encoder(learn(x=[1, 2], y=[False, True]).schema)
    assert flags.encode_labelled(Table.from_rows([[1, 1], [2, 0]])).targets.tolist() == [1, 0]


@pytest.mark.parametrize(
    "layout", ["2022-W{:02}", "{} janv. 2022", "{}'4\"", "<{}", "{} years 2 months", "Jan-{:02}"]
)
@pytest.mark.parametrize("repeats", [1, 3])
def test_an_unknown_layout_is_named_with_the_options_that_settle_it(learn, layout, repeats):
    cells = [layout.format(number) for number in range(1, 60 // repeats)] * repeats
    [warning] = learn(x=cells, z=[1] * len(cells)).warnings
    assert all(part in warning for part in ("'x'", repr(cells[0]), "`date_format`", "`numeric`"))
    assert learn({"categorical": ["x"]}, x=cells).warnings == []


@pytest.mark.parametrize("layout", ["A{}", "kind {}", "{:05}"])
def test_names_with_digits_get_no_warning(learn, layout):
    assert learn(x=[layout.format(number) for number in range(20)] * 2).warnings == []


def test_all_faulty_columns_are_reported_at_once_and_each_fault_once(learn):
    numbers, days = [*range(40), "heavy", "heavy"], ["01/02/2024"] * 42
    with pytest.raises(DataError) as caught:
        learn(a=numbers, b=numbers, c=days, y=[row + 0.5 for row in range(41)] + ["lots"])
    assert [(place.column, place.row) for place in caught.value.places] == [
        ("y", 42),
        ("a", 41),
        ("b", 41),
        ("c", 1),
    ]
    assert str(caught.value).startswith("4 columns cannot be read.")
    assert str(caught.value).count("name it in `categorical`") == 1

    with pytest.raises(DataError) as caught:
        Encoder(learn(a=[1, 2], b=[1, 2]).schema).encode_rows([{"a": "p", "b": [1]}])
    assert [place.column for place in caught.value.places] == ["a", "b"]
