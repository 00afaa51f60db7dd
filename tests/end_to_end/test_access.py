"""Nobody without the key, and no web page, has any effect."""

import os
import re

import httpx2
import pytest

from roost.web.access import allow, anyone, rule_of
from roost.web.door import BURST
from tests.support.daemon import tool
from tests.support.programs import require
from tests.support.routes import APPS, routes_of
from tests.support.users import NOBODY, status_as
from tests.support.waiting import until

PUBLIC = {"/v1/health", "/v1/ready", "/v1/sign-in", "/", "/static/t"}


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
def keyless(daemon):
    """With a daemon of its own, since wrong keys add up."""
    with httpx2.Client(base_url=daemon.start().discovery["url"], trust_env=False) as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [{}, {"X-API-Key": "wrong"}, {"Authorization": "Bearer"}, {"X-API-Key": "é".encode()}],
)
def test_every_route_but_a_few_needs_the_key(keyless, headers):
    assert keyless.get("/v1/status", headers=headers).json() == {"error": "unauthorized"}
    admitted = {
        path
        for method, path in routes_of("rho")
        if keyless.request(method, path, headers=headers).status_code not in (401, 429)
    }
    assert admitted == PUBLIC
    assert keyless.delete("/v1/sign-in", headers=headers).status_code in (401, 429)


def test_the_key_works_in_both_headers_and_authorization_wins(daemon, keyless):
    def status(**headers):
        return keyless.get("/v1/status", headers=headers).status_code

    assert status(Authorization=f"Bearer {daemon.key}") == 200
    assert status(Authorization=daemon.key) == 200
    assert status(**{"X-API-Key": daemon.key}) == 200
    assert status(Authorization="Bearer wrong", **{"X-API-Key": daemon.key}) == 401


def test_wrong_keys_are_throttled_but_the_daemons_own_user_is_never_locked_out(daemon, keyless):
    wrong = {"X-API-Key": "wrong"}
    assert {keyless.get("/v1/status", headers=wrong).status_code for _ in range(BURST)} == {401}
    refused = until(
        lambda: (r := daemon.http.get("/v1/status", headers=wrong)).status_code == 429 and r
    )
    assert (refused.json()["code"], refused.headers["Retry-After"]) == ("throttled", "1")
    assert (daemon.home / "daemon.log").read_text().count("keeps presenting wrong keys") == 1
    assert daemon.http.get("/v1/status").status_code == 200
    assert keyless.get("/v1/status").status_code == 401
    assert keyless.get("/v1/health", headers=wrong).status_code == 200
    until(lambda: keyless.get("/v1/status", headers=wrong).status_code == 401)


def test_a_right_key_on_a_route_that_needs_another_is_no_guess(daemon):
    api = daemon.start().opentool
    assert {api.http.get("/apiKeys", headers=api.keyed).status_code for _ in range(2 * BURST)} == {
        403
    }


def test_another_user_that_guesses_on_either_port_is_not_told_of_a_right_guess(daemon):
    require(os.geteuid() == 0, "root, to call as another user")
    rho = daemon.start().http.base_url.join("/v1/status")
    opentool = httpx2.URL(f"{daemon.discovery['opentool_url']}/version")
    right = {"X-API-Key": daemon.key}

    def is_locked_out():
        guess = status_as(NOBODY, opentool, {"x-opentool-api-key": "wrong"})
        return (guess, status_as(NOBODY, rho, right)) == (429, 429)

    until(is_locked_out)
    assert (status_as(NOBODY - 1, rho, right), status_as(None, rho, right)) == (200, 200)
    until(lambda: status_as(NOBODY, rho, right) == 200)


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
