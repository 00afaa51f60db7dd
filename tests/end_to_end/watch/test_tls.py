"""The ports for other machines. The tests bind them to loopback."""

import signal
import socket
import ssl
from contextlib import contextmanager

import httpx2
import pytest
import trustme

from tests.support.daemon import FREE_PORTS, with_model
from tests.support.feeds import watch
from tests.support.mcp import ACCEPT
from tests.support.model import call
from tests.support.waiting import until


def certify(folder):
    """Returns a client's context that trusts the new certificate."""
    authority, context = trustme.CA(), ssl.create_default_context()
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "private.pem")
    authority.configure_trust(context)
    return context


def table(**changes):
    files = {"cert": "workspace/cert.pem", "key": "workspace/private.pem"}
    return {"tls": {"host": "127.0.0.1", "port": 0, **files, **changes}}


@contextmanager
def remote(daemon, trust):
    headers = {"X-API-Key": daemon.key}
    url = daemon.discovery["tls_url"]
    with httpx2.Client(base_url=url, headers=headers, verify=trust, trust_env=False) as client:
        yield client


@pytest.fixture
def trust(daemon):
    return certify(daemon.workspace)


async def test_everything_is_served_over_tls_and_loopback_stays_plain(daemon, model, trust):
    daemon.start(with_model(model) | table(names=["127.0.0.1", "Box.test"]))
    with remote(daemon, trust) as client:
        assert client.post("/v1/chat", json={"prompt": "hi"}).json()["response"] == "You said: hi"
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        assert client.post("/mcp", json=ping, headers=ACCEPT | {"Host": "box.test"}).is_success
        assert client.get("/v1/tools", headers={"X-API-Key": ""}).status_code == 401
    async with watch(daemon, trust=trust) as changes:
        assert len((await changes.next())["sessions"]) == 1
    assert daemon.cli("open", "--remote").stdout.startswith(f"{daemon.discovery['tls_url']}/#code=")
    assert "opentool_tls_url" not in daemon.discovery


def test_only_its_own_names_and_origin_are_admitted(daemon, trust):
    with remote(daemon.start(table(names=["127.0.0.1", "box.test"])), trust) as client:
        for headers, status in (
            ({"Host": "box.test:1", "Origin": "https://box.test:1"}, 200),
            ({"Host": "box.test:1", "Origin": "http://box.test:1"}, 403),
            ({"Host": "other.test"}, 403),
        ):
            assert client.get("/v1/tools", headers=headers).status_code == status
    assert daemon.http.get("/v1/tools", headers={"Host": "box.test"}).status_code == 403


def test_a_token_from_the_tls_port_works_only_there(daemon, trust):
    with remote(daemon.start(table()), trust) as client:
        assert client.post("/v1/sign-in/code", json={"own_user": True}).status_code == 400
        code = client.post("/v1/sign-in/code").json()["code"]
        token = {"X-API-Key": client.post("/v1/sign-in", json={"code": code}).json()["token"]}
        statuses = [
            each.get("/v1/tools", headers=token).status_code for each in (client, daemon.http)
        ]
    assert statuses == [200, 401]


def test_over_tls_even_the_daemons_own_user_needs_a_key_for_opentool(daemon, trust):
    url = daemon.start(table(opentool_port=0)).discovery["opentool_tls_url"] + "/tools/list"
    with remote(daemon, trust) as client:
        assert client.get(url, headers={"X-API-Key": ""}).status_code == 403
        assert client.get(url).json() == []


def test_a_reload_takes_a_renewed_certificate_and_keeps_the_old_for_a_broken_one(daemon, trust):
    daemon.start(table())
    (daemon.workspace / "cert.pem").write_text("half written")
    assert "must be a certificate" in daemon.post("/v1/reload").json()["error"]
    with remote(daemon, trust) as client:
        assert client.get("/v1/health").is_success

    renewed = certify(daemon.workspace)
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: "reloaded the configuration" in daemon.output.read_text())
    with remote(daemon, renewed) as client:
        assert client.get("/v1/health").is_success
    daemon.configure(table(port=1))
    assert daemon.post("/v1/reload").json()["needs_restart"] == ["tls.port"]


def test_callers_who_never_shake_hands_hold_up_nothing(daemon, trust):
    address = "127.0.0.1", httpx2.URL(daemon.start(table()).discovery["tls_url"]).port
    with socket.create_connection(address) as plain, socket.create_connection(address):
        plain.sendall(daemon.request_head("GET", "/v1/tools"))
        assert b"HTTP" not in plain.recv(1000)
        with remote(daemon, trust) as client:
            assert client.get("/v1/health").is_success
            daemon.stop()


def test_agents_cannot_read_the_private_key(daemon, model, trust):
    [result] = daemon.start(with_model(model) | table()).use(call("Read", path="private.pem"))
    assert (result.is_error, "PRIVATE KEY" in result.text) == (True, False)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cert": "missing.pem"}, "tls.cert: cannot read"),
        ({"key": "private.pem"}, "is not the key of"),
        ({"key": "workspace/cert.pem"}, "both in PEM"),
        ({"host": "0.0.0.0"}, "tls.names: must list"),
        ({"names": ["box.test:4591"]}, "with no port"),
    ],
)
def test_a_mistake_stops_start_up_and_is_named(daemon, trust, changes, cause):
    certify(daemon.config_file.parent)
    daemon.configure(table(**changes))
    done = daemon.cli("start", "--config", daemon.config_file, *FREE_PORTS)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
