import pytest

from tests.app.helpers import ASYNC, PENGUIN, job_in


@pytest.mark.parametrize("target", ["species", "sex", "body_mass_g"])
def test_a_boosted_forest_is_served_like_any_other(client, wait_until, penguins_csv, target):
    query = {"name": "boosted", "target": target, "algorithm": "boosted_forest", "time": "year"}
    location = client.post("/train", params=query, content=penguins_csv, headers=ASYNC).headers["Location"]
    assert wait_until(lambda: job_in(client, location, "succeeded", "failed"))["state"] == "succeeded"
    card, row = client.get("/models/boosted").json(), PENGUIN | {"species": "Gentoo", "sex": "male"}
    answer = client.post("/predict", json={"model": "boosted", "rows": [row], "explain": True}).json()
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES" if isinstance(cell, str) else "FP64", "data": [cell]}
        for name, cell in row.items()
        if name != target
    ]
    [output] = client.post("/v2/models/boosted/infer", json={"inputs": inputs}).json()["outputs"]

    assert min(card[part].get("accuracy") or card[part]["r2"] for part in ("oob", "forward")) > 0.8
    assert output["data"] == answer["predictions"]
    assert "A boosted forest" in client.get("/models/boosted/report").text
    assert client.get("/models/boosted/importance").json()["permutation"].keys() == row.keys() - {target}
    assert client.get("/models/boosted/dependence/bill_length_mm").status_code == 200
    assert "boosted_forest" in client.get("/models/boosted/trees/0").json()["detail"]

    client.post("/models?name=copy", content=client.get("/models/boosted/file").content)
    copied = client.post("/predict", json={"model": "copy", "rows": [row], "explain": True}).json()
    assert copied | {"model": answer["model"]} == answer


def test_monotonic_comes_in_a_query_and_holds_in_the_dependence(client, penguins_csv):
    query = {"target": "body_mass_g", "algorithm": "boosted_forest", "monotonic": '{"bill_depth_mm": -1}'}
    model = client.post("/train", params=query, content=penguins_csv).json()["id"]
    curve = client.get(f"/models/{model}/dependence/bill_depth_mm").json()

    assert curve["predictions"] == sorted(curve["predictions"], reverse=True)
