"""A short run with every kind of fault, and proof that each check can fail."""

import os
import resource
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from random import Random

import httpx2
import psutil
import pytest

from tests.support.model import script
from tests.support.waiting import until

from . import checks
from .driver import Driver, open_driver
from .faults import FAULTS, Fault
from .load import Caller
from .rig import BrokenPromise, open_rig
from .saboteur import BRANDED_LIMIT
from .soak import LEEWAY, require_flat

RLIMIT_LOCKS = 10


def test_every_promise_outlasts_every_kind_of_fault(tmp_path):
    with open_driver(tmp_path, seed=1) as driver:
        for fault in FAULTS:
            driver.play(fault)
    assert driver.completed.total() > len(FAULTS)
    assert set(driver.checks.values()) == {len(FAULTS)}


def test_a_client_that_the_fault_should_have_spared_fails_the_round(tmp_path):
    with open_rig(tmp_path) as rig, closing(Driver(rig, seed=1)) as driver:
        rig.daemon.process.kill()
        rig.daemon.process.wait()
        with pytest.raises((httpx2.ConnectError, ConnectionError), match="nothing at all"):
            driver.play(Fault("nothing at all", lambda rig, random: None))


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with open_rig(tmp_path_factory.mktemp("chaos")) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    """Every check passes before the test plants anything."""
    until(lambda: shared_rig.ask_saboteur("have all settled"))
    for check in checks.CHECKS:
        check(shared_rig)
    shared_rig.take_output()
    return shared_rig


@pytest.fixture
def session_id(rig):
    session_id = rig.daemon.chat("Hello", workspace=str(rig.folder / "hub"))["session_id"]
    rig.ledger.said(session_id, "user", "Hello")
    yield session_id
    with rig.ledger.deleting("session", session_id):
        rig.daemon.http.delete(f"/v1/sessions/{session_id}").raise_for_status()


@contextmanager
def planted(rig, **options):
    """A process that seems to have come from the daemon, and to have a tree of its own."""

    def brand():
        resource.setrlimit(BRANDED_LIMIT, (rig.processes.brand, resource.RLIM_INFINITY))
        resource.setrlimit(RLIMIT_LOCKS, (os.getpid(), resource.RLIM_INFINITY))

    with subprocess.Popen(["sleep", "300"], preexec_fn=brand, **options) as process:
        try:
            until(psutil.Process(process.pid).cmdline)  # Popen can return before exec has ended.
            yield
        finally:
            process.kill()


def tamper(rig, statement):
    with closing(sqlite3.connect(rig.daemon.home / "roost.db")) as db, db:
        db.execute(statement)


def test_a_caller_whose_handshake_is_refused_closes_its_socket(rig, monkeypatch):
    def own_addresses():
        return {each.laddr for each in psutil.Process().net_connections()}

    before = own_addresses()
    monkeypatch.setattr(rig.daemon, "key", "wrong")
    with pytest.raises(AssertionError) as refusal:  # Its traceback keeps what was not closed.
        Caller(rig, Random(1)).mcp_call()
    assert own_addresses() <= before
    refusal.match("unauthorized")


def test_a_stray_is_found(rig):
    with planted(rig), pytest.raises(BrokenPromise, match=r"nothing owns.*sleep"):
        checks.no_stray_process(rig)


def test_a_stranger_is_neither_blamed_nor_killed(rig, stranger):
    checks.no_stray_process(rig)
    assert not rig.processes.kill(stranger.pid)
    assert stranger.poll() is None


def test_a_command_that_status_omits_is_found(rig, session_id):
    with planted(rig, cwd=rig.folder / "hub"), pytest.raises(BrokenPromise, match=session_id):
        checks.status_matches_process_table(rig)


def test_a_dead_tool_that_is_said_to_run_is_found(rig, monkeypatch):
    before = rig.tools()
    rig.daemon.order("plain", "restart")
    monkeypatch.setattr(rig, "tools", lambda: before)
    with pytest.raises(BrokenPromise, match="plain has the status"):
        checks.status_matches_process_table(rig)


def test_a_session_that_takes_no_prompt_is_found(rig, session_id):
    rig.model.answer_plain_prompts({"status": 401})
    with pytest.raises(BrokenPromise, match=session_id):
        checks.every_session_accepts_a_prompt(rig)
    rig.model.answer_plain_prompts()


def test_a_lost_message_is_found(rig, session_id):
    tamper(rig, "UPDATE messages SET text = 'Goodbye' WHERE text = 'Hello'")
    with pytest.raises(BrokenPromise, match="lost a message"):
        checks.no_acknowledged_write_is_lost(rig)


@pytest.mark.parametrize("kind", ["session", "server", "tool", "fact"])
def test_a_lost_record_is_found(rig, kind, monkeypatch):
    monkeypatch.setitem(rig.ledger.kept, kind, {"missing"})
    with pytest.raises(BrokenPromise, match=f"lost a {kind}"):
        checks.no_acknowledged_write_is_lost(rig)


def test_a_lost_delete_is_found(rig, monkeypatch):
    monkeypatch.setitem(rig.ledger.deleted, "tool", {"plain"})
    with pytest.raises(BrokenPromise, match="a tool is back"):
        checks.no_acknowledged_write_is_lost(rig)


def test_a_lost_order_is_found(rig, monkeypatch):
    monkeypatch.setitem(rig.ledger.tool_states, "plain", "stopped")
    with pytest.raises(BrokenPromise, match="lost the order"):
        checks.no_acknowledged_write_is_lost(rig)


def test_a_hole_in_a_transcript_is_found(rig, session_id):
    tamper(rig, "DELETE FROM messages WHERE position = 0")
    with pytest.raises(BrokenPromise, match="miscounted messages"):
        checks.store_is_consistent(rig)


@pytest.mark.parametrize("folder", ["staging", "artifacts", "tools"])
def test_a_file_that_nothing_refers_to_is_found(rig, folder):
    (file := rig.daemon.home / folder / "planted").touch()
    with pytest.raises(BrokenPromise):
        checks.store_is_consistent(rig)
    file.unlink()


def test_a_refusal_of_the_models_is_found(rig, session_id):
    rig.daemon.post("/v1/chat", prompt=script([{"status": 400}]), session_id=session_id)
    with pytest.raises(BrokenPromise, match="refused as scripted"):
        checks.model_refused_nothing(rig)


@pytest.mark.parametrize(
    "record",
    [
        "2026-01-02 03:04:05,678 WARNING tool plain: exited with status 1\n",
        "2026-01-02 03:04:05,678 INFO stopped\nException ignored in: <socket>\n",
        "2026-01-02 03:04:05,678 ERROR jobs crashed\nInjectedError: a1\n\nKeyError: 'job'\n",
    ],
)
def test_output_that_no_fault_explains_is_found(rig, record):
    with rig.daemon.output.open("a") as output:
        output.write(record)
    with pytest.raises(BrokenPromise, match="logged"):
        checks.output_is_clean(rig, expected_warning="guardian")


@pytest.mark.parametrize("measure", LEEWAY)
def test_a_slow_leak_is_found_where_a_spike_is_let_pass(measure):
    flat, leeway = [dict.fromkeys(LEEWAY, 0)] * 18, LEEWAY[measure]
    require_flat([*flat, flat[0] | {measure: 100 * leeway}])
    with pytest.raises(BrokenPromise, match=f"{measure} grew"):
        require_flat([each | {measure: leeway * number / 8} for number, each in enumerate(flat)])
