from playwright.sync_api import expect

from tests.app.console.actions import (
    PENGUINS,
    button,
)


def try_out(page, path):
    operation = page.locator(".opblock-post", has=page.locator(f'[data-path="{path}"]'))
    operation.locator(".opblock-summary-control").click()
    button(operation, "Try it out").click()
    return operation


def execute(page, operation):
    with page.expect_response(lambda response: response.request.method == "POST") as answering:
        button(operation, "Execute").click()
    expect(operation.locator(".live-responses-table .response .response-col_status")).to_have_text(
        str(answering.value.status)
    )
    assert answering.value.ok, answering.value.text()
    return answering.value.json()


def test_swagger_ui_trains_and_predicts_from_json_and_from_a_file(page, server):
    page.goto(f"{server.url}/docs")
    training = try_out(page, "/train")
    card = execute(page, training)
    assert (card["n_rows"], card["name"]) == (24, "swagger-penguins")

    training.get_by_label("Request content type").select_option("multipart/form-data")
    training.locator("input[type=file]").first.set_input_files(PENGUINS)
    expect(training.locator(".parameter__name", has_text="target")).to_have_count(1)
    expect(training.locator("tr[data-param-name]")).to_have_count(2)
    training.locator("[data-param-name=fields] textarea").fill('{"n_trees": 7}')
    card = execute(page, training)
    assert (card["n_rows"], card["options"]["n_trees"]) == (344, 7)

    assert execute(page, try_out(page, "/predict"))["predictions"] == ["Gentoo"]
