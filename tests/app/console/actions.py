"""What a user does at the console. `reach` and `press` use the keyboard alone."""

from playwright.sync_api import expect

from tests.processes import ROOT

PENGUINS = ROOT / "examples" / "penguins.csv"
ALL_DRAWN = "[...document.querySelectorAll('canvas')].every(canvas => Chart.getChart(canvas)?.width > 0)"
_MOST_TABS = 200


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def reach(control):
    expect(control).to_be_visible()
    for _ in range(_MOST_TABS):
        if control.evaluate("control => control === document.activeElement"):
            return control.page.keyboard
        control.page.keyboard.press("Tab")
    raise AssertionError("Tab never reached the control.")


def press(control):
    reach(control).press("Enter")


def downloaded(control):
    with control.page.expect_download() as saving:
        press(control)
    return saving.value.path()


def choose_file(page, name="penguins.csv", content=None):
    content = PENGUINS.read_bytes() if content is None else content
    file = {"name": name, "mimeType": "", "buffer": content.encode() if isinstance(content, str) else content}
    page.locator(".drop-zone:visible input").set_input_files(file)


def drop(page, name, text):
    transfer = page.evaluate_handle(
        "([name, text]) => { const t = new DataTransfer(); t.items.add(new File([text], name)); return t; }",
        [name, text],
    )
    page.dispatch_event(".drop-zone:visible", "drop", {"dataTransfer": transfer})


def unfold(page, summary):
    press(page.locator("summary:visible", has_text=summary))


def train(page, target):
    page.get_by_label("Column to predict").select_option(target)
    press(button(page, "Train"))


def add_model(server, name, table=None, **fields):
    """Trains by the API, by default on the penguins' species, and returns the card."""
    fields = {"name": name, "target": "species"} | fields
    reply = server.http.post("/train", params=fields, content=table or PENGUINS.read_bytes())
    assert reply.status_code == 201, reply.text
    return reply.json()


def visit(page, server, model, tab="report"):
    page.goto(f"{server.url}/#{model}/{tab}")
    expect(page.get_by_role("heading", name=model, exact=True)).to_be_visible()


def expect_report(page, model):
    expect(page.get_by_role("heading", name=model)).to_be_visible()
    expect(page.locator(".report canvas").first).to_be_visible()
    assert page.evaluate(ALL_DRAWN)


def score(page, name):
    """The large figure of this name."""
    return page.locator(f'.scores dt:text-is("{name}") + dd')
