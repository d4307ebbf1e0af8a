import csv
import gzip
import io
import json

import numpy as np
import pytest

from tests.app.helpers import PENGUIN, TINY

FORM = {"Content-Type": "application/x-www-form-urlencoded"}  # as curl -d sends
ONE_TREE = {"n_trees": 1, "bootstrap": False, "max_features": "all"}


def test_training_answers_with_the_card_and_where_it_is(client, penguins_csv):
    reply = client.post("/train?name=penguins&target=species", content=penguins_csv, headers=FORM)

    card = reply.json()
    assert (reply.status_code, reply.headers["Location"]) == (201, "/models/penguins@1")
    assert (card["id"], card["aliases"], card["n_rows"]) == ("penguins@1", [], 344)
    assert card["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    assert card["oob"]["accuracy"] > 0.95
    assert client.get(reply.headers["Location"]).json() == card


def test_prediction_names_the_version_that_answered(client, penguins):
    body = json.dumps({"model": penguins, "rows": [PENGUIN]})
    answer = client.post("/predict", content=body, headers=FORM).json()

    assert (answer["model"], answer["predictions"], answer["warnings"]) == ("penguins@1", ["Gentoo"], [])
    assert sum(answer["probabilities"][0]) == pytest.approx(1)


def test_a_body_a_form_and_a_gzipped_body_give_the_same_model(client, penguins_csv):
    fields = {"target": "species", "n_trees": "5", "ignore": ["year", "sex"], "class_weight": '{"Gentoo": 2}'}
    replies = [
        client.post("/train", params=fields, content=penguins_csv),
        client.post("/train", data=fields | {"name": ""}, files={"file": ("p.csv", penguins_csv)}),
        client.post(
            "/train", params=fields, content=gzip.compress(penguins_csv), headers={"Content-Encoding": "gzip"}
        ),
    ]

    first, *others = [client.get(f"{reply.headers['Location']}/file").content for reply in replies]
    assert others == [first, first]
    assert len(replies[0].json()["columns"]) == 5


def test_a_small_request_and_a_large_one_give_a_row_the_same_answer(client, penguins):
    alone, among_many = (
        client.post("/predict", json={"model": penguins, "rows": [PENGUIN] * n}).json() for n in (1, 5_000)
    )

    assert among_many["probabilities"] == alone["probabilities"] * 5_000


@pytest.mark.parametrize("labels", [[10, 10, -1, -1], [True, True, False, False], ["01", "01", "1", "1"]])
def test_labels_come_back_with_their_json_type(client, labels):
    rows = [[1], [2], [3], [4]]
    model = client.post("/train", json={"rows": rows, "labels": labels, **ONE_TREE}).json()["id"]

    for route, found in [
        ("/predict", lambda answer: answer["predictions"]),
        (f"/v2/models/{model}/infer", lambda answer: answer["outputs"][0]["data"]),
    ]:
        tensor = {"name": "input", "shape": [4, 1], "datatype": "INT64", "data": rows}
        body = {"model": model, "rows": rows} if route == "/predict" else {"inputs": [tensor]}
        assert json.dumps(found(client.post(route, json=body).json())) == json.dumps(labels)


def test_labels_in_a_query_are_numbers_if_they_are_written_as_numbers(client):
    card = client.post("/train", params={"labels": ["1.5", "2.5", "4"]}, content=b"x\n1\n2\n3\n").json()

    assert card["task"] == "regression"


def test_a_bare_nan_is_a_missing_value(client, penguins):
    with_nan, with_null = (
        client.post(
            "/predict", content=json.dumps({"model": penguins, "rows": [PENGUIN | {"body_mass_g": value}]})
        )
        for value in (float("nan"), None)
    )

    assert with_nan.status_code == 200
    assert with_nan.json() == with_null.json()


def test_a_file_is_scored_into_a_file_with_a_row_for_each_row(client, penguins, penguins_csv):
    reply = client.post(
        "/predict?model=penguins&explain=true", content=penguins_csv, headers={"Accept": "text/csv"}
    )

    rows = list(csv.DictReader(io.StringIO(reply.text)))
    as_json = client.post("/predict?model=penguins", content=penguins_csv).json()
    assert reply.headers["Weald-Model"] == "penguins@1"
    assert [row["prediction"] for row in rows] == as_json["predictions"]
    assert {"probability_Gentoo", "base", "contribution_island"} < rows[0].keys()


def test_users_text_stays_text_in_a_csv_answer_and_its_headers(client):
    model = client.post("/train", json={"rows": [["p"], ["q"]], "labels": ["=1+1"] * 2}).json()["id"]
    reply = client.post(
        "/predict", json={"model": model, "rows": [["x\r\nEvil: é"]]}, headers={"Accept": "text/csv"}
    )

    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(reply.text)) for cell in row)
    assert "Evil" in json.loads(reply.headers["Weald-Warnings"])[0]
    assert "Evil" not in reply.headers


def test_json_is_kept_when_the_client_ranks_it_above_csv(client, penguins):
    headers = {"Accept": "text/csv;q=0.5, application/json"}

    assert client.post("/predict", json={"model": penguins, "rows": [PENGUIN]}, headers=headers).json()


def test_a_pruning_set_comes_as_rows_or_as_a_part(client):
    table = b"x,y\n1,a\n2,a\n3,b\n4,b\n"
    fields = {"algorithm": "cart", "pruning": "rep"}
    cards = [
        client.post("/train", json=TINY | fields | {"validation_rows": [[1, "a"], [4, "a"]]}).json(),
        client.post(
            "/train?target=y", data=fields, files={"file": table, "validation": b"x,y\n1,a\n4,a\n"}
        ).json(),
    ]

    assert [(card["pruning"]["leaves_before"], card["pruning"]["leaves"]) for card in cards] == [(2, 1)] * 2


def test_a_tree_reads_as_nodes_as_rules_and_as_a_picture(client):
    tree = client.post("/train", json=TINY | ONE_TREE).headers["Location"] + "/trees/0"

    root = client.get(tree).json()["nodes"][0]
    assert (root["column"], root["threshold"]) == ("x", 2.5)
    assert "2.5" in client.get(tree, headers={"Accept": "text/plain"}).text
    assert client.get(tree, params={"format": "svg"}).headers["Content-Type"] == "image/svg+xml"
    assert client.get(tree[:-1] + "1").status_code == 404


def test_dependence_takes_a_column_with_a_slash_in_its_name(client):
    model = client.post("/train", json=TINY | {"columns": ["km/h", "y"]}).headers["Location"]

    assert client.get(f"{model}/dependence/km%2Fh").json()["column"] == "km/h"


def test_evaluation_scores_a_labelled_file(client, penguins, penguins_csv):
    metrics = client.post("/models/penguins/evaluate", files={"file": penguins_csv}).json()

    assert metrics["n_rows"] == sum(map(sum, metrics["confusion_matrix"])) == 344


def test_a_vote_has_the_shape_of_a_prediction(client):
    ballots = {"voting": "weighted", "ballots": [["B", "A", "A"]], "weights": [5, 1, 1]}
    answer = client.post("/vote", content=json.dumps(ballots), headers=FORM).json()

    assert (answer["predictions"], answer["classes"]) == (["B"], ["A", "B"])


def test_an_empty_time_in_a_query_turns_the_forward_scores_off(client):
    rows = "".join(
        f"{np.datetime64('2024-01-01') + np.timedelta64(day, 'D')},{day * 0.37:.2f}\n" for day in range(200)
    )
    usual, off = (
        client.post(f"/train?name=m&target=y{more}", content=f"day,y\n{rows}").json()
        for more in ("", "&time=")
    )

    assert (usual["forward"]["column"], usual["forward"]["n_rows"], off["forward"]) == ("day", 40, None)
    assert "latest fifth of the rows, by a model" in client.get("/models/m@1/report").text


def test_two_classes_take_a_positive_class_a_cutoff_and_a_class_to_explain(client, penguins_csv):
    card = client.post("/train?name=sex&target=sex&positive=male", content=penguins_csv).json()
    found = client.post("/predict?model=sex&cutoff=0.9&explain_class=male", content=penguins_csv).json()
    scored = client.post("/models/sex/evaluate", content=penguins_csv).json()
    chances = np.array(found["probabilities"])[:, 1]

    assert card["oob"]["positive"] == scored["positive"] == "male"
    assert min(card["oob"]["auc"], card["oob"]["average_precision"]) > 0.9
    assert found["predictions"] == np.where(chances >= 0.9, "male", "female").tolist()
    assert [
        own["base"] + sum(own["contributions"].values()) for own in found["explanations"]
    ] == pytest.approx(chances)
    assert any("without a label" in warning for warning in scored["warnings"])
