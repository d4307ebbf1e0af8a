import re

import numpy as np
import polars as pl
from playwright.sync_api import expect

from tests.app.console.actions import (
    PENGUINS,
    add_model,
    button,
    choose_file,
    drop,
    expect_report,
    link,
    press,
    reach,
    train,
)

MARKUP = ["<script>", "</script><img src=x onerror=alert(1)>", "'\"><b>bold</b>"]
BARS = """canvas => {
    const chart = Chart.getChart(canvas);
    return chart.getDatasetMeta(0).data.map(bar => [
        chart.scales.y.getLabels()[chart.scales.y.getValueForPixel(bar.y)],
        chart.scales.x.getValueForPixel(bar.x),
    ]);
}"""


def test_a_dropped_file_becomes_a_model_that_explains_a_row_and_is_promoted(page, server):
    page.goto(server.url)
    drop(page, "birds.csv", PENGUINS.read_text())
    train(page, "species")
    expect_report(page, "birds@1")
    accuracy = server.http.get("/models/birds").json()["oob"]["accuracy"]
    expect(page.locator(".scores")).to_contain_text(f"{accuracy:.1%}")

    press(link(page, "Try a row"))
    expect(page.locator(".prediction")).to_be_visible()
    row = {
        "bill_length_mm": 39,
        "bill_depth_mm": 14,
        "flipper_length_mm": 225,
        "body_mass_g": 5500,
        "year": 2008,
    }
    for name, value in row.items():
        page.get_by_role("spinbutton", name=name).fill(str(value))
    page.keyboard.press("Enter")
    chart = page.get_by_role("img", name="body_mass_g = 5500")
    expect(chart).to_be_visible()
    row |= {"island": "Biscoe", "sex": "female"}
    answer = server.http.post("/predict", json={"model": "birds", "rows": [row], "explain": True}).json()
    expect(page.locator(".prediction")).to_have_text(answer["predictions"][0])
    parts, bars = answer["explanations"][0]["contributions"], dict(chart.evaluate(BARS))
    assert np.allclose([bars[f"{name} = {row[name]}"] for name in parts], list(parts.values()))

    press(link(page, "New model"))
    page.get_by_label("Single tree").check()
    button(page, "Train").click()
    expect_report(page, "birds@2")
    press(link(page, "Versions"))
    button(page, "Promote version 1").click()
    expect(page.locator("[role=status]")).to_have_text("birds@production now answers with version 1.")
    assert server.http.get("/models/birds@production").json()["id"] == "birds@1"


def test_a_column_named_script_stays_text_also_in_the_saved_report(page, server, tmp_path):
    first, second, target = MARKUP
    table = pl.DataFrame({first: range(30), second: MARKUP * 10, target: np.repeat(MARKUP, 10)})
    injected = page.locator("main :is(script, img, b)")

    page.goto(server.url)
    drop(page, "markup.csv", table.write_csv())
    expect(page.locator("#target option")).to_have_text(["Choose a column", *MARKUP])
    train(page, target)
    expect_report(page, "markup@1")
    expect(page.get_by_role("heading", name="<script>", exact=True)).to_be_visible()
    with page.expect_download() as saving:
        button(page, "Save report").click()
    saving.value.save_as(tmp_path / "report.html")
    assert injected.count() == 0

    press(link(page, "Try a row"))
    expect(page.get_by_role("spinbutton", name="<script>")).to_be_visible()
    expect(page.locator(".prediction")).to_have_text(second)
    assert injected.count() == 0

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    expect_report(page, "markup@1")
    expect(page.get_by_role("heading", name="<script>", exact=True)).to_be_visible()
    assert injected.count() == 0
    assert requests == [page.url]


def test_an_error_leads_to_the_option_that_settles_it(page, server, watch):
    watch.statuses = {422}
    page.goto(server.url)
    drop(
        page,
        "days.csv",
        "day;sold\n" + "".join(f"{n % 12 + 1:02}/{n % 7 + 1:02}/2024;{n}.5\n" for n in range(40)),
    )
    train(page, "sold")
    expect(page.locator("#train-notice")).to_contain_text("ambiguous")

    button(page, "Set date_format").click()
    page.keyboard.type("%d/%m/%Y")
    page.keyboard.press("Enter")
    expect_report(page, "days@1")

    press(link(page, "Try a row"))
    page.get_by_label("day", exact=True).fill("2024-03-05")
    expect(page.get_by_role("img", name="day = 2024-03-05")).to_be_visible()
    expect(page.get_by_text("90% interval")).to_be_visible()


def test_a_curve_leaves_the_other_columns_out_and_fits_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(server.url)
    choose_file(page)
    page.get_by_role("textbox", name="Model name").fill("curve")
    page.get_by_label("Smooth curve").check()
    page.get_by_label("Along the column").select_option("flipper_length_mm")
    train(page, "body_mass_g")

    expect_report(page, "curve@1")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert list(server.http.get("/models/curve").json()["importance"]) == ["flipper_length_mm"]


def test_the_console_asks_for_the_key_until_it_is_right(page, start_server, watch):
    watch.statuses = {401}
    page.goto(start_server(api_key="sesame").url)
    page.get_by_label("API key", exact=True).fill("barley")
    button(page, "Continue").click()
    expect(page.get_by_text("That key was refused.")).to_be_visible()
    page.keyboard.press("Escape")
    press(button(page, "Enter the key"))
    page.get_by_label("API key", exact=True).fill("sesame")
    button(page, "Continue").click()
    expect(page.get_by_text("Your models will be listed here.")).to_be_visible()
    expect(page.locator("#page-notice")).to_be_empty()

    choose_file(page)
    train(page, "species")
    expect_report(page, "penguins@1")
    page.reload()
    expect_report(page, "penguins@1")


def test_many_models_are_in_natural_order_and_can_be_searched(page, server, name, any_width):
    for number in range(1, 11):
        add_model(server, f"{name}-{number}", "x,species\n1,a\n2,b\n3,a\n4,b\n", n_trees=5)
    page.goto(f"{server.url}/#{name}-1%401")
    expect(page.get_by_role("heading", name=f"{name}-1@1")).to_be_visible()
    if button(page, "Models").is_visible():
        press(button(page, "Models"))
    reach(page.get_by_label("Find a model")).type(name)

    expect(page.locator("#library a")).to_have_text(
        [re.compile(f"^{name}-{n}species · .*right") for n in range(1, 11)]
    )
