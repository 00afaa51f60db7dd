"""Nobody without the key, and no web page, has any effect."""

import re

import httpx2
import pytest

from roost.web.access import allow, anyone, rule_of
from tests.support.daemon import tool
from tests.support.routes import APPS, routes_of

PUBLIC = {"/v1/health", "/v1/ready"}


@pytest.mark.parametrize("api", APPS)
def test_no_route_can_be_registered_without_an_access_rule(api):
    app = APPS[api]()
    assert all(rule_of(app.view_functions[rule.endpoint]) for rule in app.url_map.iter_rules())

    async def view():
        return {}

    with pytest.raises(TypeError, match="/new has no access rule"):
        app.get("/new")(view)
    app.get("/new")(allow(anyone)(view))


@pytest.fixture
def keyless(roost):
    with httpx2.Client(base_url=roost.discovery["url"], trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [{}, {"X-API-Key": "wrong"}, {"Authorization": "Bearer"}, {"X-API-Key": "é".encode()}],
)
def test_every_route_but_health_and_ready_needs_the_key(keyless, headers):
    admitted = {
        path
        for method, path in routes_of("rho")
        if keyless.request(method, path, headers=headers).status_code != 401
    }
    assert admitted == PUBLIC
    assert keyless.get("/v1/status", headers=headers).json() == {"error": "unauthorized"}


def test_the_key_works_in_both_headers_and_authorization_wins(roost, keyless):
    def status(**headers):
        return keyless.get("/v1/status", headers=headers).status_code

    assert status(Authorization=f"Bearer {roost.key}") == 200
    assert status(Authorization=roost.key) == 200
    assert status(**{"X-API-Key": roost.key}) == 200
    assert status(Authorization="Bearer wrong", **{"X-API-Key": roost.key}) == 401


FROM_A_PAGE = [
    {"Host": "other.test"},
    {"Host": "localhost.other.test"},
    {"Origin": "http://other.test"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
]


@pytest.mark.parametrize("headers", FROM_A_PAGE)
def test_a_web_page_is_refused_on_both_ports_even_with_the_key(roost, headers):
    opentool = [
        (method, roost.discovery["opentool_url"] + p) for method, p in routes_of("opentool")
    ]
    headers = headers | roost.opentool.keyed
    for method, path in [*routes_of("rho"), *opentool]:
        response = roost.http.request(method, path, headers=headers, json={"prompt": "hi"})
        assert response.status_code == 403
        assert "Access-Control-Allow-Origin" not in response.headers
    assert roost.get("/v1/sessions") == []


def test_the_daemons_own_origin_and_a_forwarded_port_are_admitted(roost):
    for headers in ({"Origin": roost.discovery["url"]}, {"Host": "LOCALHOST:9000"}):
        assert roost.http.get("/v1/status", headers=headers).status_code == 200


def test_a_key_from_the_environment_replaces_the_stored_one(daemon):
    daemon.env["ROOST_API_KEY"] = "from-the-environment"
    daemon.start({"tools": {"t": tool(["sleep", "300"])}})
    stored = {"X-API-Key": (daemon.home / "key").read_text().strip()}
    assert daemon.http.post("/v1/tools/t/stop", headers=stored).status_code == 401
    assert daemon.tool("t")["state"] == "running"
    assert "refused the key" in daemon.cli("status", ROOST_API_KEY="").stderr


def test_responses_carry_security_headers_and_a_request_id(roost):
    headers = roost.http.get("/no/such/route", headers={"X-Request-ID": "mine"}).headers
    assert (headers["X-Request-ID"], headers["X-Content-Type-Options"]) == ("mine", "nosniff")
    assert re.fullmatch("[0-9a-f]{32}", roost.http.get("/v1/health").headers["X-Request-ID"])
