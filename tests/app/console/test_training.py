import io
import re

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from playwright.sync_api import expect

from tests.app.console.actions import (
    PENGUINS,
    add_model,
    button,
    choose_file,
    expect_report,
    press,
    reach,
    train,
    unfold,
    visit,
)


def start(page, server, name, table=None):
    page.goto(server.url)
    choose_file(page, f"{name}.csv", table)


def card_of(page, server, model):
    expect_report(page, model)
    return server.http.get(f"/models/{model}").json()


def test_a_boosted_forest_is_trained_with_a_time_and_groups(page, server, name, any_width):
    start(
        page,
        server,
        name,
        "week,shop,x,y\n" + "".join(f"{n},s{n % 23},{n % 7},{n % 7 * 2.5 + n % 11}\n" for n in range(200)),
    )
    reach(page.get_by_label("Random forest")).press("ArrowDown")
    reach(page.locator("#time")).type("week")
    reach(page.locator("#group")).type("shop")
    train(page, "y")

    card = card_of(page, server, f"{name}@1")
    assert (card["algorithm"], card["forward"]["column"], card["options"]["group"]) == (
        "boosted_forest",
        "week",
        "shop",
    )


def test_the_methods_are_compared_on_a_table(page, server, name, any_width):
    start(page, server, name, "x,y\n" + "".join(f"{n},{'ab'[n % 20 > 8]}\n" for n in range(40)))
    page.get_by_label("Column to predict").select_option("y")
    with page.expect_response("**/compare") as comparing:
        press(button(page, "Compare methods"))
    aucs = sorted((result["auc"] for result in comparing.value.json()["results"]), reverse=True)

    expect(page.locator("#comparison td:nth-child(2)")).to_have_text([f"{auc:.3f}" for auc in aucs])


def test_a_missing_value_may_hold_a_comma_and_the_report_names_it(page, server, name):
    start(page, server, name, "x;y\n-999,0;a\n" + "".join(f"{n % 9};{'ab'[n % 2]}\n" for n in range(30)))
    unfold(page, "Reading the file")
    page.locator("[name=missing_values]").fill("-999,0")
    train(page, "y")

    assert card_of(page, server, f"{name}@1")["columns"][0]["min"] == 0
    expect(page.locator(".settings")).to_contain_text('missing_values["-999,0"]')


@pytest.mark.parametrize(("role", "task"), [("Categories", "classification"), ("Numbers", "regression")])
def test_the_targets_role_sets_the_task(page, server, name, role, task):
    values = {"Categories": [0.5, 1.5, 2.5], "Numbers": [0, 1]}[role]  # which alone would give the other task
    start(page, server, name, "x,y\n" + "".join(f"{n % 11},{values[n % len(values)]}\n" for n in range(60)))
    unfold(page, "Columns")
    page.locator("[data-column=y] select").select_option(label=role)
    train(page, "y")

    assert card_of(page, server, f"{name}@1")["task"] == task


def test_the_suggested_name_is_free_and_one_in_use_is_pointed_out(page, server):
    add_model(server, "Ubersicht", n_trees=2)
    start(page, server, "Übersicht")
    box = page.get_by_role("textbox", name="Model name")
    expect(box).to_have_value("Ubersicht-2")

    box.fill("Ubersicht")
    expect(page.get_by_text("newest version of Ubersicht, which now predicts species")).to_be_visible()


def test_an_option_of_another_method_is_neither_shown_nor_sent(page, server, name):
    start(page, server, name)
    unfold(page, "An empty box")
    page.locator("[name=n_trees]").fill("7")
    page.get_by_label("Single tree").check()
    expect(page.locator("[name=n_trees]")).to_be_hidden()
    train(page, "species")

    assert card_of(page, server, f"{name}@1")["algorithm"] == "cart"


def test_a_sheet_is_chosen_from_a_list(page, server, name):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        pl.DataFrame({"note": ["none"]}).write_excel(book, "Notes")
        pl.read_csv(PENGUINS).write_excel(book, "Birds")
    start(page, server, name, content.getvalue())
    page.get_by_role("combobox", name="Sheet").select_option("Birds")
    train(page, "species")

    assert card_of(page, server, f"{name}@1")["reading"] == {"sheet": "Birds"}
    expect(page.locator(".settings")).to_contain_text("sheetBirds")


def test_enter_in_a_search_box_starts_no_training(page, server, name):
    start(page, server, name, pl.DataFrame(np.eye(45)).write_csv())
    page.get_by_label("Column to predict").select_option("column_0")
    page.evaluate("addEventListener('submit', () => (window.wasSent = true))")
    unfold(page, "Columns")
    page.get_by_label("Find a column").press("Enter")

    assert not page.evaluate("window.wasSent")


def test_faults_are_told_once_in_plain_words_and_on_screen(page, server, watch, any_width):
    watch.statuses = {422}
    start(page, server, "empty", "")
    expect(page.locator(".notice.error:visible")).to_have_text("The file is empty.")

    choose_file(page)
    page.get_by_role("textbox", name="Model name").fill("two words")
    unfold(page, "An empty box")
    page.locator("[name=max_features]").fill("many")
    train(page, "species")
    expect(page.locator("#train-notice p")).to_have_text(
        [re.compile("^max_features must be a number, or"), re.compile("^The name must be up to 64")]
    )
    expect(button(page, "Set name")).to_be_in_viewport()


def test_a_job_outlives_a_reload_and_a_lost_poll_and_can_be_cancelled(page, server, name, watch, any_width):
    watch.statuses = {0}
    start(
        page,
        server,
        name,
        pl.DataFrame(np.random.default_rng(0).normal(size=(20_000, 20)).round(3)).write_csv(),
    )
    unfold(page, "An empty box")
    for option, value in {"n_trees": "5000", "max_features": "all", "min_samples_leaf": "10"}.items():
        page.locator(f"[name={option}]").fill(value)
    train(page, "column_0")
    progress = page.get_by_role("progressbar", name=f"Training {name}: ")
    expect(progress).to_be_visible()
    page.keyboard.press("Enter")  # which must not cancel it

    page.reload()
    page.route("**/jobs/*", lambda route: route.abort())
    expect(page.get_by_text("The service is not answering")).to_be_visible()
    page.unroute("**/jobs/*")
    expect(progress).to_be_visible()
    press(button(page, "Cancel"))
    expect(page.locator("#train-notice")).to_have_text("The training was cancelled.")
    assert server.http.get("/jobs").json()["jobs"][0]["state"] == "cancelled"


def test_a_job_that_ends_leaves_another_page_alone(page, server, name, watch):
    watch.statuses = {0}
    other = add_model(server, f"{name}-other", n_trees=2)["id"]
    start(page, server, name)
    page.route("**/jobs/*", lambda route: route.abort())
    train(page, "species")
    expect(page.get_by_text("The service is not answering")).to_be_visible()
    visit(page, server, other, "try")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.unroute("**/jobs/*")

    expect(page.get_by_text(f"{name}@1 is ready.")).to_be_visible()
    assert page.url.endswith(f"{other}/try")
