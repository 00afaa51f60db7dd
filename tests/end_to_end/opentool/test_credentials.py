import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.opentool import refusal, succeeded
from tests.support.programs import require
from tests.support.routes import routes_of
from tests.support.users import NOBODY, status_as

from .conftest import HOST_TOKEN

NEEDS_SUDO = {"/apiKey", "/apiKeys", "/apiKey/t"}
NEEDS_API_KEY = {"/tools/listWithApiKeys", "/tools/events"}
NEEDS_HOST_TOKEN = {"/servers/builtins/reconcile"}


def token_file(roost):
    return roost.home.parent / ".opentool/opentool-daemon.sudo"


def sudo(roost, seconds=300):
    """Writes a token as OpenTool's command line does, and gives the header."""
    (file := token_file(roost)).parent.mkdir(exist_ok=True)
    file.unlink(missing_ok=True)
    file.write_text(json.dumps({"tempToken": "once", "timeoutInSecond": seconds}))
    file.chmod(0o644)
    return {"x-opentool-sudo-token": "once"}


def new_key(roost):
    return succeeded(roost.opentool.http.post("/apiKey", headers=sudo(roost)))["apiKey"]


def refused_routes(roost, headers, uid=None):
    url = roost.opentool.http.base_url

    def status(method, path):
        return status_as(uid, url.join(url.path.rstrip("/") + path), headers, method)

    return {path for method, path in routes_of("opentool") if status(method, path) == 403}


def test_all_23_routes_are_served_and_the_version_says_so(api):
    assert len([m for m, _ in routes_of("opentool") if m not in ("HEAD", "OPTIONS")]) == 23
    version = api.get("/version")
    assert (version["version"], version["apiVersion"], len(version["capabilities"])) == (
        "0.5.0",
        2,
        6,
    )


def test_the_daemons_own_user_needs_a_credential_only_where_opentool_asks_for_one(roost):
    assert refused_routes(roost, {}) == NEEDS_SUDO | NEEDS_API_KEY | NEEDS_HOST_TOKEN
    wrong = {f"x-opentool-{name}": "é" for name in ("api-key", "host-token", "sudo-token")}
    sudo(roost)
    assert refused_routes(roost, wrong) == NEEDS_SUDO | NEEDS_API_KEY | NEEDS_HOST_TOKEN
    host = {"x-opentool-host-token": HOST_TOKEN}
    assert refused_routes(roost, host) == NEEDS_SUDO | {"/tools/listWithApiKeys"}


def test_another_os_user_is_refused_everywhere_without_a_key(roost):
    require(os.geteuid() == 0, "root, to call as another user")
    everything = {path for _, path in routes_of("opentool")}
    assert refused_routes(roost, {}, NOBODY) == everything
    assert refused_routes(roost, {"x-opentool-api-key": "wrong"}, NOBODY) == everything
    for key in (new_key(roost), roost.key):
        keyed = {"x-opentool-api-key": key}
        assert refused_routes(roost, keyed, NOBODY) == NEEDS_SUDO | NEEDS_HOST_TOKEN


def test_keys_are_made_listed_kept_and_revoked(daemon, tmp_path):
    api = daemon.start().opentool
    named = succeeded(api.http.post("/apiKey", json={"name": "console"}, headers=sudo(daemon)))
    key = new_key(daemon)
    daemon.stop()
    api = daemon.start().opentool
    first, second = succeeded(api.http.get("/apiKeys", headers=sudo(daemon)))
    assert (first, second["name"], second["apiKey"]) == (named, "api-key", key)
    assert daemon.http.get("/v1/tools", headers={"X-API-Key": key}).status_code == 401

    keyed = {"x-opentool-api-key": key}
    with api.stream("/tools/events", method="GET", headers=keyed) as events:
        next(events)
        assert succeeded(api.http.delete(f"/apiKey/{key}", headers=sudo(daemon))) == {"apiKey": key}
        api.create(api.add_server(tmp_path))
        assert list(events) == []
    refused = api.http.get("/tools/listWithApiKeys", headers=keyed)
    assert (refused.status_code, key in refused.text) == (403, False)
    assert (
        refusal(api.http.delete(f"/apiKey/{key}", headers=sudo(daemon)))[1] == "API_KEY_NOT_FOUND"
    )
    assert key not in (daemon.home / "daemon.log").read_text()


def test_a_sudo_token_works_once_and_a_wrong_guess_does_not_spend_it(roost, api):
    headers = sudo(roost)
    assert api.http.get("/apiKeys", headers={"x-opentool-sudo-token": "guess"}).status_code == 403
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda _: api.http.get("/apiKeys", headers=headers), range(8))
    assert sorted(reply.status_code for reply in replies) == [200] + [403] * 7
    assert not token_file(roost).exists()


def replace_with_link(file):
    file.symlink_to(file.rename(file.with_name("elsewhere")))


def give_away(file):
    require(os.geteuid() == 0, "root, to give a file to another user")
    os.chown(file, NOBODY, NOBODY)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: os.utime(file, (0, time.time() - 301)), "expired"),
        (lambda file: file.chmod(0o664), "is not trusted"),
        (give_away, "is not trusted"),
        (replace_with_link, "symbolic links"),
        (lambda file: file.write_text("once"), "not valid JSON"),
        (lambda file: file.unlink() or os.mkfifo(file), "Not a regular file"),
    ],
)
def test_a_sudo_file_that_cannot_be_trusted_is_refused(roost, api, spoil, cause):
    headers = sudo(roost)
    spoil(token_file(roost))
    status, _, message = refusal(api.http.get("/apiKeys", headers=headers))
    assert (status, cause in message) == (403, True)


def test_a_short_host_token_admits_nobody(daemon, tmp_path):
    (tmp_path / "token").write_text("short")
    daemon.env["OPENTOOL_HOST_TOKEN_FILE"] = str(tmp_path / "token")
    daemon.start()
    for presented in ("short", ""):
        assert refused_routes(daemon, {"x-opentool-host-token": presented}) >= NEEDS_HOST_TOKEN
    assert "at least 32 bytes" in daemon.output.read_text()
