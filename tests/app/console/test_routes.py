import pytest


@pytest.mark.parametrize("path", ["/", "/models/penguins/report"])
def test_a_page_forbids_all_that_it_does_not_need(client, penguins, path):
    reply = client.get(path)
    policy = reply.headers["Content-Security-Policy"]

    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_the_console_needs_no_key_but_reports_and_previews_do(make_client):
    client = make_client(api_key="sesame")
    paths = ["/", "/static/console/main.js", "/static/absent.js", "/models/penguins/report"]

    assert [client.get(path).status_code for path in paths] == [200, 200, 404, 401]
    assert client.post("/preview", content="a,b\n1,2\n").status_code == 401


def test_a_preview_reads_a_file_as_training_does(client):
    export = "Größe;Preis\r\n1,5;10\r\n2,5;20\r\n3,5;\r\nSumme;30\r\n".encode("cp1252")
    preview = client.post("/preview", files={"file": ("export.csv", export)}).json()

    assert preview["n_rows"] == 3
    assert preview["columns"] == [
        {"name": "Größe", "cells": ["1,5", "2,5", "3,5"]},
        {"name": "Preis", "cells": ["10", "20", ""]},
    ]
    assert any("totals" in warning for warning in preview["warnings"])


def test_a_preview_names_a_column_that_cannot_be_read(client):
    preview = client.post("/preview", json={"rows": [{"tags": ["a"], "size": 1}]}).json()

    assert preview["columns"] == [{"name": "tags", "cells": []}, {"name": "size", "cells": ["1"]}]
