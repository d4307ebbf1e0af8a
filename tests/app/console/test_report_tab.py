import numpy as np
import polars as pl
from playwright.sync_api import expect

from tests.app.console.actions import (
    add_model,
    button,
    downloaded,
    expect_report,
    score,
    unfold,
    visit,
)

TICKS = "canvas => Chart.getChart(canvas).scales.y.ticks.map(tick => tick.label)"


def chart(page, title):
    return page.get_by_role("img", name=f"Chart: {title}")


def test_a_cut_branch_is_no_leaf_and_the_whole_tree_opens(page, server, name, any_width):
    visit(page, server, add_model(server, name, algorithm="cart", pruning="none")["id"])
    top = server.http.get(f"/models/{name}/trees/0?depth=3").json()["nodes"]
    rules = server.http.get(f"/models/{name}/trees/0/text").text

    expect(page.locator(".node.cut strong")).to_have_text(
        ["Splits further…" for node in top if "cut" in node]
    )
    unfold(page, "The whole tree")
    assert page.locator(".first-tree pre").inner_text() == rules
    assert downloaded(button(page, "Download the whole tree")).read_text() == rules


def test_the_permutation_chart_is_in_its_own_order(page, server, name):
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(200, 30))).write_csv()
    card = add_model(server, name, table, target="column_0", n_trees=10)
    leading = list(server.http.get(f"/models/{name}/importance").json()["permutation"])[:15]
    visit(page, server, card["id"])

    assert set(leading) != set(list(card["importance"])[:15])
    assert chart(page, "Permutation importance").evaluate(TICKS) == leading


def test_a_weighted_trees_accuracy_counts_every_row_once(page, server, name):
    # No column tells the rows apart, so the tree always names the heavier class: a fifth of them.
    table = "x,species\n" + "0,rare\n" * 20 + "0,common\n" * 80
    visit(page, server, add_model(server, name, table, algorithm="cart", class_weight='{"rare": 16}')["id"])

    expect(score(page, "Accuracy")).to_have_text("20.0%")


def test_a_tree_says_how_many_rows_it_grew_on(page, server, name):
    visit(page, server, add_model(server, name, algorithm="cart", pruning="rep")["id"])

    expect(page.locator(".report")).to_contain_text("grown on 229 of 344 rows")


def test_many_classes_and_long_names_can_be_told_apart(page, server, name, any_width):
    columns = {
        f"a_very_long_name_of_the_sensor_number_{n}_in_degrees_celsius": np.arange(190) % (19 - n)
        for n in range(3)
    }
    table = pl.DataFrame(columns | {"species": [f"class {n % 19}" for n in range(190)]})
    visit(page, server, add_model(server, name, table.write_csv(), n_trees=10)["id"])

    expect(page.locator("section", has_text="Recall and precision").locator("tr")).to_have_count(20)
    assert len(set(chart(page, "Impurity importance").evaluate(TICKS))) == 3


def test_a_dark_page_prints_its_charts_in_dark_ink(page, server, name):
    page.emulate_media(color_scheme="dark")
    visit(page, server, add_model(server, name, n_trees=5)["id"])
    expect_report(page, f"{name}@1")
    on_screen = page.evaluate("Chart.defaults.color")
    page.evaluate("addEventListener('beforeprint', () => (window.onPaper = Chart.defaults.color))")
    page.pdf()

    assert page.evaluate("onPaper") < "#8" < on_screen == page.evaluate("Chart.defaults.color")


def test_a_warning_names_the_consoles_own_controls(page, server, name):
    table = "code,x,species\n" + "".join(f"user{n * 7919},{n % 2},{'ab'[n % 2]}\n" for n in range(200))
    visit(page, server, add_model(server, name, table, n_trees=5)["id"])

    expect(page.locator(".warning")).to_contain_text("To keep it, choose Categories under Columns.")
