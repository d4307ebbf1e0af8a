import re

import pytest

from tests.app.helpers import ASYNC, TINY


@pytest.mark.parametrize(("prefix", "sent"), [("/ml/weald", ""), ("/ml/weald", "/ml/weald"), ("/models", "")])
def test_every_address_in_an_answer_is_under_the_prefix(make_client, prefix, sent):
    client = make_client(root_path=f"{prefix}/")
    trained = client.post(f"{sent}/train", json=TINY | {"name": "m"})
    job = client.post(f"{sent}/train", json=TINY, headers=ASYNC)
    links = re.findall(r"""["'](/[^"']+)""", client.get(f"{sent}/docs").text)

    assert trained.headers["Location"] == f"{prefix}/models/m@1"
    assert job.headers["Location"].startswith(f"{prefix}/jobs/")
    assert client.get(f"{sent}/jobs/", follow_redirects=False).headers["Location"] == f"{prefix}/jobs"
    assert f"{prefix}/openapi.json" in links
    assert all(link.startswith(prefix) for link in links if "oauth" not in link)
    assert client.get(f"{sent}/openapi.json").json()["servers"] == [{"url": prefix}]
    for path in "/", "/models/m", "/static/console.css", "/static-offline-docs/swagger-ui.css":
        assert client.get(sent + path).status_code == 200
    assert client.post(f"{sent}/predict", json={"model": "m", "rows": [[1]]}).status_code == 200


def test_the_key_is_needed_with_the_prefix_and_without(make_client):
    client = make_client(root_path="/weald", api_key="key")

    assert [client.get(path).status_code for path in ("/models", "/weald/models")] == [401, 401]
    assert [client.get(path).status_code for path in ("/ready", "/weald/ready")] == [200, 200]
