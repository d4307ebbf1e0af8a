"""What a text file leaves open is settled by evidence, by an option, or with a message."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from engine.errors import DataError, WealdError

NAN = np.nan


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x;y\n6.825;a\n1.250;b\n", r"'6\.825' in row 1 of column 'x' is ambiguous.*`decimal`"),
        ("x\ty\n6,825\ta\n", "ambiguous.*`decimal`"),
        ("x;z;y\n1,5;2.5;a\n", "two decimal marks.*`decimal`"),
        ("x,y\n01/02/2024,a\n", "`date_format`"),
        ("x,y,y\n1,a,a\n", "Two columns have the target's name"),
        ("x,y\n1,5,a\n2,5,b\n3,a\n", "rows 1, 2 have more or fewer cells"),
        ('x,y\n1,"a\n2,b\n3,c\n', "quote opens a cell in line 2"),
        ("x:y\n1:a\n", "no column 'y'.*`delimiter`"),
        ("1,a\n2,b\n", "`header_row`"),
        ("x,y\n", "no rows"),
        ("x,y\né,é".encode()[:-1], "not valid utf-8"),
        ("", "empty"),
        ("<html><table></table></html>", "HTML"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"\.xls"),
        (bytes(range(256)), "binary"),
        ('// saved today\n{"rows": []}', "comment"),
        ('{"target": "y"}', "no `rows`"),
        ('{"rows": [{"x": 1, "y": "a"},]}', "not valid JSON.*line 1"),
        ('{"x": 1, "y": "a"}\n{"x": 2, "y": }\n', "Row 2 of the JSON Lines"),
        ('{"rows": [{"x": 1e999, "y": "a"}]}', "finite, but row 1"),
        ('{"rows": [{"x": "\\ud800", "y": "a"}]}', "not valid JSON"),
        ('{"rows": [[1, "a"], [2]], "columns": ["x", "y"]}', "Row 2 has 1 values"),
        ('{"rows": [{"x": 1}, 5]}', "row 2 is 5"),
    ],
)
def test_a_refusal_names_the_cause(learn, body, message):
    with pytest.raises(WealdError, match=message):
        learn(body)


@pytest.mark.parametrize(
    ("body", "told", "x"),
    [
        ("x;y\n6.825;a\n", {"decimal": ","}, 6825),
        ("x;y\n6.825;a\n", {"decimal": "."}, 6.825),
        ("x;z;y\n6.825;0,5;a\n", {}, 6825),
        ("x,y\n6.825,a\n", {}, 6.825),
        ('x,y\n"6,825",a\n', {}, 6825),
        ("x y\n1 a\n", {"delimiter": "space"}, 1),
        ("old,y\nx,y\n1,a\n", {"header_row": 2}, 1),
        ("x,y\n1,Геси\n".encode("cp1251"), {"encoding": "cp1251"}, 1),
    ],
)
def test_evidence_or_an_option_settles_it(learn, body, told, x):
    assert learn(body, **told).matrix[0, 0] == x


@pytest.mark.parametrize("told", [{"encoding": "klingon"}, {"encoding": "hex"}, {"header_row": 9}])
def test_an_option_that_cannot_apply_is_refused(learn, told):
    with pytest.raises(WealdError, match=next(iter(told))):
        learn("x,y\n1,a\n", **told)


def test_prediction_takes_the_files_own_mark_then_the_models(learn, encode):
    german = learn("x;z;y\n1.500;0,5;a\n9.000;2;b\n").schema
    bodies = ["x;z\n6.825;1", "x;z\n6.825;1.5", "x;z;extra\n6.825;1;1.5", "x,z\n6.825,1"]
    assert [encode(german, body).matrix[0, 0] for body in bodies] == [6825, 6.825, 6.825, 6.825]
    with pytest.raises(DataError, match="`decimal`"):
        encode(german, "x\tz\n6.825\t1")


@pytest.mark.parametrize(("late", "value"), [("1.5", 1.5), ("1,5", 1.5), ("NA", NAN)])
def test_types_come_from_all_rows(learn, late, value):
    body = "x;y\n" + "".join(f"{row};a\n" for row in range(50_001)) + f"{late};b\n"
    assert_array_equal(learn(body).matrix[-2:, 0], [50_000, value])


def test_late_text_is_refused_and_a_late_category_is_kept(learn):
    body = "x,kind,y\n" + "".join(f"{row},red,a\n" for row in range(50_001))
    with pytest.raises(DataError, match="row 50002 holds 'heavy'"):
        learn(body + "heavy,red,b\n")
    assert learn(body + "1,blue,b\n").matrix[-2:, 1].tolist() == [1, 0]


def test_na_is_a_category_only_beside_blanks(learn, encode):
    assert learn("x,y\nNA,a\nZA,b\n,a\n").schema.columns[0].categories == [None, "NA", "ZA"]
    joined = learn("x,y\nNA,a\nZA,b\n").schema
    assert joined.columns[0].categories == [None, "ZA"]
    assert encode(joined, '[{"x": "NA"}, {"x": null}]').matrix.tolist() == [[0], [0]]


def test_na_in_a_target_is_no_label_unless_missing_values_says_otherwise(learn):
    body = "x,y\n1,NA\n2,ZA\n3,DE\n"
    assert "`missing_values`" in learn(body).warnings[0]
    assert learn(body).schema.target.classes == ["DE", "ZA"]
    assert learn(body, missing_values=[""]).schema.target.classes == ["DE", "NA", "ZA"]


@pytest.mark.parametrize("classes", [[-1, 2, 10], ["01", "1"], [0.0, 1.0], ["+1", "-1"], ["FALSE", "TRUE"]])
def test_labels_are_numbers_only_if_they_print_back_unchanged(learn, classes):
    body = "x,y\n" + "".join(f"1,{label}\n" for label in classes * 2)
    assert repr(learn(body).schema.target.classes) == repr(classes)


def test_repeated_and_empty_names_get_names(learn, encode):
    body = "x,x,,y\n1,2,3,a\n4,5,3,b\n"
    dataset = learn(body)
    assert dataset.schema.names == ["x", "x.1", "Unnamed: 2"]
    assert_array_equal(encode(dataset.schema, body).matrix, dataset.matrix)
    with pytest.raises(DataError, match="Two columns are named 'x'"):
        encode(learn("x,y\n1,a\n").schema, body)


def test_a_label_that_equals_the_targets_name_is_not_the_header(learn):
    assert learn(",x,y\n0,5,y\n1,6,n\n").matrix[:, 0].tolist() == [5, 6]


def test_inch_marks_and_quoted_line_ends_are_text(learn):
    dataset = learn('x,y\n5" nail,a\n"two\nlines",b\n"say ""hi""",a\n')
    assert dataset.schema.columns[0].categories == ['5" nail', 'say "hi"', "two\nlines"]


@pytest.mark.parametrize("ragged", ["3,a", "3,5,4,a"])
def test_a_ragged_row_is_never_learnt_from_or_answered(learn, encode, ragged):
    body = f"x,z,y\n1,2,a\n{ragged}\n5,6,b\n"
    dataset = learn(body)
    assert dataset.matrix.tolist() == [[1, 2], [5, 6]]
    assert "row 2" in dataset.warnings[0]
    with pytest.raises(DataError, match="row 2 has more or fewer cells"):
        encode(dataset.schema, body)


def test_prediction_answers_blank_rows(learn, encode):
    schema = learn("x,y\n1,a\n3,b\n").schema
    for body in ("x,z\n1,1\n,\n3,3\n,\n\n", "x\n1\n\n3\n\n", "x\r\n1\r\n\r\n3\r\n\r\n"):
        assert_array_equal(encode(schema, body).matrix[:, 0], [1, NAN, 3, NAN])


def test_a_row_with_a_mistake_is_not_taken_for_units(learn, encode):
    with pytest.raises(DataError, match="row 1 holds 'heavy'"):
        encode(learn("x,y\n1,a\n3,b\n").schema, "x\nheavy\n2\n")


def test_a_known_category_is_not_taken_for_totals(learn, encode):
    schema = learn("firm,x,y\nTotal,1,a\nShell,2,b\n").schema
    assert encode(schema, "firm,x\nShell,2\nTotal,1\n").matrix.tolist() == [[0, 2], [1, 1]]


def test_a_file_without_a_header_is_read_by_position(learn, encode):
    assert encode(learn("x,z,y\n1,2,a\n").schema, "3,4\n5,6\n", header_row=0).matrix.tolist() == [
        [3, 4],
        [5, 6],
    ]
