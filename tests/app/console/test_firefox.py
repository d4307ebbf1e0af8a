import shutil

import pytest

from tests.app.console.actions import PENGUINS
from tests.app.console.firefox import running_firefox

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.mark.skipif(FIREFOX is None, reason="This test needs firefox-esr or firefox on PATH.")
def test_in_firefox_a_table_becomes_a_scored_file_and_a_promoted_model(server, name, tmp_path, wait_until):
    table, scored = shutil.copy(PENGUINS, tmp_path / f"{name}.csv"), tmp_path / f"{name}-scored.csv"
    with running_firefox(FIREFOX, tmp_path) as firefox:
        firefox.ask("Navigate", url=server.url)
        firefox.type("//*[@id='train-view']//input[@type='file']", table)
        firefox.click("//*[@id='target']/option[.='species']")
        firefox.click("//button[.='Train']")
        firefox.find("//article//canvas[@width]")
        accuracy = server.http.get(f"/models/{name}").json()["oob"]["accuracy"]
        assert firefox.text("//dt[.='Accuracy']/following-sibling::dd") == f"{accuracy:.1%}"

        firefox.click("//a[.='Try a row']")
        assert firefox.text("//*[@class='prediction']") in ("Adelie", "Chinstrap", "Gentoo")

        firefox.click("//a[.='Score a file']")
        firefox.type("//*[@id='model-view']//input[@type='file']", table)
        firefox.find("//input[@type='checkbox']")
        firefox.click("//button[.='Score and download']")
        wait_until(lambda: scored.exists() and len(scored.read_text().splitlines()) == 345)
        assert scored.read_text().splitlines()[1].startswith("Adelie,Adelie,")

        firefox.click("//a[.='Versions']")
        firefox.click("//button[.='Promote']")
        firefox.find("//*[@role='status'][contains(., 'now answers')]")
    assert server.http.get(f"/models/{name}@production").is_success
