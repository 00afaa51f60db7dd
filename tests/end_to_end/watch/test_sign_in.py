"""Codes and tokens, which let a browser in without the key."""

import json
import os
import re

import pytest
from trio_websocket import ConnectionClosed

from tests.support.feeds import follow, watch
from tests.support.opentool import succeeded
from tests.support.programs import require
from tests.support.users import NOBODY, status_as


def make_code(daemon, **fields):
    return succeeded(daemon.post("/v1/sign-in/code", **fields))["code"]


def trade(daemon, code):
    return daemon.http.post("/v1/sign-in", json={"code": code}, headers={"X-API-Key": ""})


def sign_in(daemon):
    return {"Authorization": f"Bearer {succeeded(trade(daemon, make_code(daemon)))['token']}"}


def status(daemon, headers):
    return daemon.http.get("/v1/tools", headers=headers).status_code


def test_the_link_at_start_works_once_and_has_no_key(daemon):
    daemon.start().get("/v1/health")
    [code] = re.findall(f"{daemon.discovery['url']}/#code=(.+)", daemon.output.read_text())
    assert [trade(daemon, code).status_code for _ in range(2)] == [200, 403]
    assert daemon.key not in daemon.output.read_text()
    assert code not in (daemon.home / "daemon.log").read_text()


def test_a_token_outlasts_a_restart_but_not_a_new_key(daemon):
    token = sign_in(daemon.start())
    daemon.kill()
    assert status(daemon.start(), token) == 200
    daemon.stop()
    daemon.env["ROOST_API_KEY"] = "another-key-altogether"
    assert status(daemon.start(), token) == 401


def test_a_token_cannot_be_altered_or_renew_itself(roost):
    token = sign_in(roost)
    kind, expiry, user, signature = token["Authorization"].split(".")
    for parts in ([kind, "9" + expiry, user, signature], [kind, expiry, "remote", signature]):
        assert status(roost, {"Authorization": ".".join(parts)}) == 401
    assert roost.http.post("/v1/sign-in/code", headers=token).status_code == 401
    assert status(roost, {"Authorization": make_code(roost)}) == 401


def test_what_another_user_could_have_seen_is_of_no_use_to_them(daemon):
    require(os.geteuid() == 0, "root, to call as another user")
    base = daemon.start().http.base_url
    assert status_as(NOBODY, base.join("/v1/tools"), sign_in(daemon)) == 401

    def trade_as_another(code):
        return status_as(NOBODY, base.join("/v1/sign-in"), {}, "POST", json.dumps({"code": code}))

    [printed] = re.findall("#code=(.+)", daemon.output.read_text())
    for code in (printed, make_code(daemon, own_user=True)):
        assert (trade_as_another(code), trade(daemon, code).status_code) == (403, 200)
    assert trade_as_another(make_code(daemon)) == 200


async def test_signing_out_ends_every_token_and_its_streams(roost):
    token, unused = sign_in(roost), make_code(roost)
    session_id = roost.chat("hi")["session_id"]
    protocols = ["roost", f"token.{token['Authorization'].split()[1]}"]
    with follow(roost, session_id, **token) as feed:
        async with watch(roost, headers={}, subprotocols=protocols) as changes:
            assert (next(feed)["type"], (await changes.next())["type"]) == ("snapshot",) * 2
            roost.http.delete("/v1/sign-in", headers=sign_in(roost))
            roost.chat("a secret", session_id=session_id)
            with pytest.raises(ConnectionClosed):
                await changes.row("sessions", turns=2)
        assert list(feed) == []
    assert (trade(roost, unused).status_code, status(roost, sign_in(roost))) == (403, 200)
    assert status(roost, token) == 401
