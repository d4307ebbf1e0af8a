"""Every route that takes a table reads it the same way."""

import zlib

import pytest

CARS = "car_id;power;y\n" + "".join(f"{row};{50 + 5 * row} bhp;{5000 + 500 * row}\n" for row in range(30))
MESSY = f"Cars 2024;;As of 31.12.2024\n{CARS}{CARS.splitlines()[0]}\n\nAsk Jane Doe on 555-0100\n"


@pytest.fixture
def cars(client):
    reply = client.post("/train?name=cars&target=y", content=MESSY)
    assert reply.status_code == 201, reply.text
    return reply.json()


def test_a_messy_file_is_read_on_every_route(client, cars):
    assert [(column["name"], column["type"]) for column in cars["columns"]] == [("power", "numeric")]
    preview = client.post("/preview", content=MESSY).json()
    assert (preview["n_rows"], [column["name"] for column in preview["columns"]]) == (
        30,
        ["car_id", "power", "y"],
    )
    assert len(client.post("/predict?model=cars", content=MESSY).json()["predictions"]) == 30
    assert client.post("/models/cars/evaluate", content=MESSY).json()["r2"] > 0.99
    assert client.post("/compare?target=y", content=MESSY).json()["warnings"] == cars["warnings"]


def test_numbers_with_a_unit_are_answered_on_one_scale(client, cars):
    reply = client.post("/predict?model=cars", content="power\n52 bhp\n193 bhp\n190\n")
    assert reply.json()["predictions"] == pytest.approx([5200, 19300, 19000], abs=600)


def test_a_models_file_quotes_no_skipped_row(client, cars):
    content = client.get("/models/cars/file").content
    assert b"a note below the table" in content
    assert b"Jane" not in content


@pytest.mark.parametrize("body", ["power;z\n60;1\n70;1\n80;1\n90;1\n;\n", "power\n60\n70\n80\n\n\n"])
def test_csv_answers_have_a_row_for_each_row_even_if_the_last_are_blank(client, cars, body):
    reply = client.post("/predict?model=cars", content=body, headers={"Accept": "text/csv"})
    assert len(reply.text.splitlines()) == 1 + 5


def test_deflate_is_read_and_an_unknown_coding_is_415(client):
    body = zlib.compress(CARS.encode())
    assert (
        client.post("/preview", content=body, headers={"Content-Encoding": "deflate"}).json()["n_rows"] == 30
    )
    assert client.post("/preview", content=body, headers={"Content-Encoding": "br"}).status_code == 415


def test_labels_that_are_all_new_are_422(client):
    client.post("/train?name=m&target=y", content="x,y\n1,no\n2,yes\n")
    reply = client.post("/models/m/evaluate", content="x,y\n1,no.\n2,yes.\n")
    assert reply.status_code == 422
    assert "'no.', 'yes.'" in reply.json()["detail"]


def test_a_comma_too_many_in_every_row_of_a_class_is_refused(client, penguins_csv):
    body = penguins_csv.replace(b"Chinstrap,", b"Chinstrap,,")
    reply = client.post("/train?target=species", content=body)
    assert reply.status_code == 422
    assert "'Chinstrap'" in reply.json()["detail"]
