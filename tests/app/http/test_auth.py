import pytest

from app.http.auth import kept_key
from tests.app.helpers import TINY

PUBLIC = {"/health", "/ready", "/v2/health/live", "/v2/health/ready"}
DOCS = ["/docs", "/openapi.json", "/static-offline-docs/swagger-ui-bundle.js"]


def test_with_a_key_every_route_but_health_and_docs_needs_it(make_client):
    client = make_client(address="192.0.2.1", api_key="secret")
    document = client.get("/openapi.json").json()

    assert document["components"]["securitySchemes"]["apiKey"]["scheme"] == "bearer"
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            reply = client.request(method, path.replace("{", "").replace("}", ""))
            assert (reply.status_code == 401) == ("security" in operation) == (path not in PUBLIC), path
    assert [client.get(path).status_code for path in DOCS] == [200] * 3


def test_only_the_right_key_is_taken_and_then_from_anywhere(make_client):
    client = make_client(address="192.0.2.1", api_key="secret")

    for wrong in ("Bearer", "Bearer secre", "Basic secret", "secret"):
        reply = client.get("/models", headers={"Authorization": wrong})
        assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    headers = {"Authorization": "bearer secret", "Host": "weald.example", "X-Forwarded-For": "192.0.2.2"}
    assert client.get("/models", headers=headers).status_code == 200


def test_a_public_folder_is_no_way_round_the_key(make_client):
    assert make_client(api_key="secret").get("/static/%2e%2e/models").status_code == 404


def test_without_a_key_a_client_on_another_machine_is_refused(make_client):
    assert make_client(address="192.0.2.1").get("/models").status_code == 403


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"X-Forwarded-For": "127.0.0.1"}, 403),
        ({"Forwarded": "for=192.0.2.1"}, 403),
        ({"Host": "evil.example"}, 403),
        ({"Host": "127.0.0.1.evil.example:8000"}, 403),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "[::1]:8000"}, 201),
        ({"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000", "Sec-Fetch-Site": "same-origin"}, 201),
    ],
)
def test_without_a_key_only_direct_requests_from_this_machine_are_served(client, headers, status):
    assert client.post("/train", json=TINY, headers=headers).status_code == status


def test_a_link_from_another_site_may_open_the_docs(client):
    assert client.get("/docs", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200


def test_a_key_that_was_made_is_private_and_stays_the_same(tmp_path):
    file = tmp_path / "api-key"

    assert kept_key(file) == kept_key(file) != kept_key(tmp_path / "another")
    assert file.stat().st_mode & 0o777 == 0o600
