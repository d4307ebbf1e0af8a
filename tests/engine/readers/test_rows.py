"""Rows that are not data go, and rows that are data stay."""

import pytest

from engine.data.rows import rows_to_learn_from
from engine.errors import DataError
from engine.readers.csv import reader


def test_a_second_header_is_skipped(learn, encode):
    body = "k,y\nred,0\nblue,1\nk,y\nred,0\nblue,1\n"
    dataset = learn(body)
    assert dataset.schema.target.classes == [0, 1]
    assert dataset.warnings == ["Skipped row 3, where the header comes again."]
    assert encode(dataset.schema, body).matrix.tolist() == dataset.matrix.tolist()


def test_a_second_header_in_another_order_is_refused(learn):
    with pytest.raises(DataError, match="Row 2 is the header again, in another order"):
        learn("a,b,y\n1,2,p\nb,a,y\n2,1,q\n")


def test_a_row_that_equals_a_header_of_numbers_is_data(read):
    assert rows_to_learn_from(read("0,1,2\n5,6,7\n0,1,2\n")).n_rows == 2


@pytest.mark.parametrize("lost", ["Chinstrap", "2"])
@pytest.mark.parametrize("row", ["{y},{x},Dream, N", "{x},{x}, N,{y}"])
def test_ragged_rows_that_would_take_a_class_with_them_are_refused(learn, lost, row):
    whole = row.replace(", N", "")
    rows = [whole.format(x=x + 0.5, y=x % 2) for x in range(97)] + [
        row.format(x=x + 0.25, y=lost) for x in range(3)
    ]
    with pytest.raises(DataError, match=f"rows 98, 99, 100 have more.*'{lost}'.* would be lost"):
        learn("\n".join([whole.format(x="x", y="y").replace("x,x", "x,z"), *rows]))


def test_ragged_rows_that_would_take_the_large_numbers_with_them_are_refused(learn):
    rows = [f"{x + 0.5},{11 * x:,}" for x in range(100)]
    with pytest.raises(DataError, match="those where 'y' has thousands"):
        learn("\n".join(["x,y", *rows]))


def test_a_few_ragged_rows_of_any_class_are_skipped(learn):
    rows = [f"{x},{'red' if x % 3 else 'blue'},{x % 2}" for x in range(100)]
    rows[10], rows[31], rows[50], rows[73] = "10,5,red,0", "31,5,red,1", "50,red", "73"
    assert len(learn("\n".join(["x,k,y", *rows])).targets) == 96


@pytest.mark.parametrize(
    "note", ["\nAsk Jane Doe on 555-0100,,", "Ask Jane Doe on 555-0100,,", "Contact: Jane Doe"]
)
def test_a_note_is_skipped_without_being_quoted(learn, note):
    dataset = learn(f"y,x,z\na,1,2\nb,3,4\n{note}\n")
    assert dataset.warnings == ["Skipped row 3, a note below the table."]
    assert "Jane" not in dataset.schema.model_dump_json()


@pytest.mark.parametrize(
    "body",
    [
        "Rents 2024;;;;As of 31.12.2024\na;b;c;d;y\n1;2;3;4;5\n",
        "Rents;;;;As of today\n\nOffice;Bern\na;b;c;d;y\np;q;r;s;t\n",
        "Rents\nBern;;;2024;As of today\na;b;c;d;y\n1;2;3;4;5\n",
    ],
)
def test_a_wide_title_is_not_the_header_even_without_a_target(read, body):
    assert read(body).names == read(body, ["y"]).names == list("abcdy")


@pytest.mark.parametrize(
    "body", [",a,y\np,q,r\ns,t,u\n", "a,,y\np,q,r\ns,t,u\n", "a,,,y\n1,2,3,4\np,q,r,s\n"]
)
def test_a_header_with_an_empty_name_is_the_header(read, body):
    assert read(body).names[-1] == "y"


def test_missing_values_says_when_it_makes_na_a_class(learn):
    dataset = learn("x,y\n1,NA\nnot weighed,a\n3,b\n", missing_values=["not weighed"])
    assert dataset.warnings[0].startswith(
        "'NA' in 'y' is a class, because `missing_values` does not list it."
    )


@pytest.mark.parametrize(("cells", "value"), [("1,5 kg", 1.5), ("1.234,5 kg", 1234.5)])
def test_numbers_with_a_unit_show_the_decimal_mark(learn, encode, cells, value):
    dataset = learn(f"x;y\n{cells};a\n2 kg;b\n3 kg;a\n")
    assert dataset.matrix[0, 0] == value
    assert encode(dataset.schema, "x;z\n1.200 kg;0\n").matrix.item() == 1200


@pytest.mark.parametrize("size", [1, 7, 40])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_text_is_read_alike_in_pieces_of_any_size(read, monkeypatch, size, line_end):
    lines = [
        '"a',
        'title"',
        "note,y",
        '"two',
        "",
        'lines",1',
        "",
        "x^2,2",
        '\ufeffz,"say ""hi""',
        '"',
        ",",
        "end,3",
    ]

    def cells():
        table = read(line_end.join(lines), ["y"])
        return table.names, [list(table.given(at)) for at in range(2)]

    whole = cells()
    monkeypatch.setattr(reader, "_PIECE_BYTES", size)
    assert cells() == whole
    assert whole[1][0][1:3] == ["x^2", "\ufeffz"]
