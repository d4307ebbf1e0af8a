import re
import shutil
import subprocess
import sys

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.app.console.actions import (
    PENGUINS,
    add_model,
    button,
    choose_file,
    downloaded,
    expect_report,
    link,
    press,
    reach,
    score,
    unfold,
    visit,
)
from tests.processes import ROOT


def percent(share):
    return f"{share * 100:.3g}%"


def test_a_file_is_scored_with_its_ids_at_the_dragged_cutoff(page, server, name, any_width):
    card = add_model(server, name, target="sex", n_trees=30)
    table = pl.read_csv(PENGUINS).drop("sex").with_columns(id=pl.int_range(344).cast(pl.String).str.zfill(4))
    visit(page, server, card["id"], "score")
    choose_file(page, "new.csv", table.write_csv())
    keyboard = reach(page.get_by_role("slider"))
    for _ in range(3):
        keyboard.press("ArrowLeft")
    [at] = [own for own in card["oob"]["cutoffs"] if own["cutoff"] == 0.2]
    expect(score(page, "Precision")).to_have_text(percent(at["precision"]))
    expect(score(page, "Recall")).to_have_text(percent(at["recall"]))

    scored = pl.read_csv(downloaded(button(page, "Score and download")), infer_schema=False)
    answer = server.http.post(f"/predict?model={name}&cutoff=0.2", content=table.write_csv()).json()
    assert scored["id"].to_list() == table["id"].to_list()
    assert scored["prediction"].to_list() == answer["predictions"]


def test_a_labelled_file_gives_scores_and_a_verdict(page, server, name, any_width):
    add_model(server, name, algorithm="cart", max_depth=1)
    visit(page, server, add_model(server, name, n_trees=20)["id"], "evaluate")
    choose_file(page)
    reach(page.get_by_label("Compare with")).press("ArrowDown")
    press(button(page, "Evaluate"))

    expect(page.get_by_role("heading", name=f"{name}@2 is better than {name}@1")).to_be_visible()
    found = server.http.post(f"/models/{name}/evaluate", content=PENGUINS.read_bytes()).json()
    expect(score(page, "Accuracy")).to_have_text(percent(found["accuracy"]))


def test_drift_shows_in_the_traffic_and_not_in_the_training_file(page, server, name, any_width, wait_until):
    card = add_model(server, name, n_trees=20)
    heavier = pl.read_csv(PENGUINS, null_values="NA").with_columns(pl.col("body_mass_g") + 2_000)
    server.http.post(f"/predict?model={name}", content=heavier.write_csv())
    wait_until(lambda: server.http.get(f"/models/{name}/drift").json()["n_rows"])
    visit(page, server, card["id"], "drift")
    expect(page.locator("td:has(.badge)")).to_have_text(["body_mass_g shifted"])
    assert page.locator("td .badge").bounding_box()["height"] < 30  # on one line, also on a phone

    choose_file(page)
    press(button(page, "Check for drift"))
    expect(page.get_by_role("heading", name="No drift was found")).to_be_visible()


@pytest.mark.parametrize("language", ["curl", "Python"])
def test_a_copied_request_runs_whatever_the_names_hold(page, server, name, language, any_width):
    if language == "curl" and not shutil.which("curl"):
        pytest.skip("The copied command needs curl.")
    table = pl.DataFrame({"it's $(exit 1) `x` \\": ["a\"'", "b"] * 10, "species": ["first", "second"] * 10})
    visit(page, server, add_model(server, name, table.write_csv(), n_trees=5)["id"], "request")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(button(page, f"Copy {language}"))
    expect(page.get_by_text("Copied.")).to_be_visible()

    command = [
        "bash" if language == "curl" else sys.executable,
        "-c",
        page.evaluate("navigator.clipboard.readText()"),
    ]
    assert re.search(r"\[.first.\]", subprocess.check_output(command, cwd=ROOT, text=True))


def test_a_version_is_downloaded_deleted_and_uploaded(page, server, name, any_width):
    add_model(server, name, n_trees=5)
    visit(page, server, add_model(server, name, n_trees=6)["id"], "versions")
    content = downloaded(button(page, "Download version 2")).read_bytes()
    press(button(page, "Delete version 2"))
    press(button(page, "Delete"))
    expect(page.get_by_role("heading", name=f"{name}@1")).to_be_visible()
    assert server.http.get(f"/models/{name}@2").status_code == 404

    if button(page, "Models").is_visible():
        press(button(page, "Models"))
    press(link(page, "Upload a model"))
    expect(page.get_by_role("heading", name="Upload a model")).to_be_visible()
    choose_file(page, f"{name}-2.safetensors", content)
    press(button(page, "Upload"))
    expect_report(page, f"{name}-2@1")
    assert server.http.get(f"/models/{name}-2").json()["options"]["n_trees"] == 6


def test_an_alias_is_forced_to_another_target_and_removed(page, server, name, watch, any_width):
    watch.statuses = {409}
    add_model(server, name, n_trees=5)
    server.http.put(f"/models/{name}/aliases/production", json={"version": 1})
    visit(page, server, add_model(server, name, target="sex", n_trees=5)["id"], "versions")
    press(button(page, "Promote version 2"))
    press(button(page, "Promote anyway"))
    expect(page.locator(".entry").first).to_contain_text(re.compile("is version 2.*@2 from.*@1 from"))

    press(button(page, "Remove the alias production"))
    expect(page.get_by_text("Removed the alias production.")).to_be_visible()
    assert server.http.get(f"/models/{name}@production").status_code == 404


def test_versions_show_their_targets_and_true_scores(page, server, name):
    one_mistake = "x,y\n1,b\n" + "1,a\n2,b\n" * 1_500
    tree = add_model(server, name, algorithm="cart")
    visit(page, server, add_model(server, name, one_mistake, target="y", n_trees=20)["id"], "versions")

    expect(page.locator(".version")).to_contain_text(
        ["Predicts y · >99.9% right", f"Predicts species · {percent(1 - tree['pruning']['error'])} right"]
    )


def test_a_pasted_row_outlives_a_change_of_tab_and_version_until_it_is_cleared(page, server, name, any_width):
    add_model(server, name, n_trees=20)
    visit(page, server, add_model(server, name, n_trees=20)["id"], "try")
    unfold(page, "Paste a row")
    page.get_by_label("Row to paste").fill("island\tbill_length_mm\tflipper_length_mm\nDream\t51.5\t195")
    press(button(page, "Use this row"))
    expect(page.locator(".prediction")).to_have_text("Chinstrap")
    expect(page.locator(".prediction")).to_be_in_viewport()

    press(link(page, "Versions"))
    press(link(page, "@1"))
    expect_report(page, f"{name}@1")
    press(link(page, "Try a row"))
    box = page.locator("[data-column=bill_length_mm] input")
    expect(box).to_have_value("51.5")
    press(button(page, "Clear"))
    expect(box).to_have_value("")


def test_a_date_without_its_time_is_not_sent_as_unknown(page, server, name):
    table = "at,y\n" + "".join(f"2024-03-{n % 28 + 1:02} {n % 24:02}:30,{n}.5\n" for n in range(40))
    visit(page, server, add_model(server, name, table, target="y", n_trees=5)["id"], "try")
    expect(page.locator(".prediction")).to_be_visible()
    reach(page.get_by_label("at", exact=True)).type("03052024")
    press(button(page, "Predict"))

    expect(page.locator(".headline")).to_have_text("Complete or empty the box of at.")


def test_no_answer_stays_beside_new_values_while_a_request_hangs(page, server, name):
    visit(page, server, add_model(server, name, n_trees=5)["id"], "try")
    expect(page.locator(".prediction")).to_be_visible()
    hanging = []
    page.route("**/predict", lambda route: hanging.append(route))
    reach(page.get_by_role("spinbutton", name="bill_length_mm")).type("60\n")

    expect(page.locator(".headline")).to_have_text("Predicting…")
    expect(page.locator(".reasons")).to_be_empty()
    for route in hanging:
        route.continue_()
    page.unroute("**/predict")
    expect(page.get_by_role("img", name="bill_length_mm = 60")).to_be_visible()


def test_a_prediction_keeps_the_digits_that_matter(page, server, name):
    table = "x,y\n" + "".join(f"{n % 10},{51.501 + n % 10 / 1e5:.5f}\n" for n in range(100))
    visit(page, server, add_model(server, name, table, target="y", task="regression", n_trees=5)["id"], "try")

    expect(page.locator(".prediction")).to_contain_text("51.5010")
