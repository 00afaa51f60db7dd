"""The commands that a person sits in front of."""

import re
import subprocess

import pytest

from tests.support.daemon import tool, with_model
from tests.support.model import HANG, bash, call, say, script
from tests.support.terminal import CTRL_C, CTRL_D, LINES, in_terminal
from tests.support.waiting import until

QUESTION = "n or a reason: no >"


def latest_session(roost):
    return roost.get("/v1/agent/status", latest=1, limit=1)["agents"][0]["session_id"]


def test_an_interactive_chat_keeps_its_session_and_ctrl_c_ends_only_the_reply(roost, census):
    with in_terminal(roost, "chat", "--autonomy", "yolo") as terminal:
        terminal.wait_for("\n>", at_the_end=True)
        terminal.type(script([say("Working."), bash(census.shell("ignore-sigterm"))]) + "\r")
        census.wait_for(1)
        terminal.wait_for("* Bash ")
        terminal.type(CTRL_C)
        terminal.wait_for("\n>", at_the_end=True)
        assert ("Cancelling" in terminal.text, census.alive()) == (True, [])
        terminal.type("and now?\r")
        terminal.wait_for("You said: and now?")
        terminal.wait_for("\n>", at_the_end=True)
        terminal.type(CTRL_D)
        assert terminal.exit_status() == 0
        [short_id] = re.findall(r"--session (\S+)", terminal.text)
    assert short_id in latest_session(roost)
    assert roost.agent(latest_session(roost))["turns"] == 2


def test_an_interactive_chat_outlasts_a_restart_of_the_daemon(daemon, model):
    with in_terminal(daemon.start(with_model(model)), "chat") as terminal:
        for prompt in ("before", "after"):
            terminal.wait_for("\n>", at_the_end=True)
            terminal.type(f"{prompt}\r")
            terminal.wait_for(f"You said: {prompt}")
            terminal.wait_for("\n>", at_the_end=True)
            daemon.stop()
            daemon.start()
    assert daemon.agent(latest_session(daemon))["turns"] == 2


@pytest.mark.parametrize(
    ("typed", "permissions"),
    [(["y", "n"], ["approved", "declined"]), (["", "a"], ["approved", "approved"])],
)
def test_approvals_are_asked_inline(roost, tmp_path, typed, permissions):
    prompt = script([call("Write", path=name, content="one\ntwo\u202e") for name in "ab"])
    with in_terminal(roost, "chat", "--workspace", tmp_path, prompt) as terminal:
        for number, answer in enumerate(typed, 1):
            until(lambda number=number: terminal.text.count(QUESTION) == number)
            terminal.type(f"{answer}\r")
        assert terminal.exit_status() == 0
        assert "  | +one\n  | +two\\u202e\n  | path: a\n" in terminal.text
    verdicts = [each.get("permission") for each in roost.messages(latest_session(roost))]
    assert [*filter(None, verdicts)] == permissions


def test_with_piped_input_the_terminal_is_still_asked_and_not_by_keys_typed_earlier(roost, model):
    hold, release = model.gate()
    with in_terminal(roost, "chat", stdin=subprocess.PIPE) as terminal:
        with terminal.process.stdin as pipe:
            pipe.write(script([say("First."), hold, bash("true")]).encode())
        terminal.wait_for("First.")
        terminal.type("y\r")
        terminal.wait_for("First.y")
        release()
        terminal.wait_for(QUESTION)
        terminal.type("not so:\ruse the other way\r")
        assert terminal.exit_status() == 0
    assert "not so:\nuse the other way" in roost.results(latest_session(roost))[0]["content"]


def test_a_question_goes_away_when_it_is_answered_elsewhere(roost):
    session_id = roost.detach(script([say("May I?"), bash("true")]), approvals=True)
    with in_terminal(roost, "attach", session_id) as terminal:
        terminal.wait_for(QUESTION)
        [approval] = roost.get("/v1/approvals")
        roost.post(f"/v1/approvals/{approval['id']}", allow=False)
        assert terminal.exit_status() == 0
        assert re.search("(?s)May I.*answered elsewhere.*Done", terminal.text)


def test_the_rest_of_an_answer_that_has_come_too_late_is_no_prompt(roost):
    with in_terminal(roost, "chat") as terminal:
        terminal.wait_for("\n>", at_the_end=True)
        terminal.type(script([bash("true")]) + "\r")
        terminal.wait_for(QUESTION)
        terminal.type("please do ")
        terminal.wait_for("please do")
        roost.post(f"/v1/approvals/{roost.get('/v1/approvals')[0]['id']}", allow=False)
        terminal.wait_for("answered elsewhere")
        terminal.type("not delete it\r")
        terminal.wait_for("\n>", at_the_end=True)
        terminal.type("next\r")
        terminal.wait_for("You said: next")
        assert "You said: not" not in terminal.text


def test_a_chat_whose_session_is_deleted_goes_on_in_the_current_folder(roost, tmp_path):
    session_id = roost.chat("hi", workspace=str(tmp_path))["session_id"]
    with in_terminal(roost, "chat", "--session", session_id, cwd=tmp_path) as terminal:
        terminal.wait_for("\n>", at_the_end=True)
        roost.http.delete(f"/v1/sessions/{session_id}")
        terminal.type("one\r")
        terminal.wait_for("has been deleted")
        terminal.wait_for("\n>", at_the_end=True)
        terminal.type("two\r")
        terminal.wait_for("You said: two")
    assert roost.agent(latest_session(roost))["workspace"] == str(tmp_path)


def test_top_is_live_fits_the_screen_and_outlasts_a_restart(daemon, model):
    daemon.start(with_model(model) | {"tools": {"site": tool(["sleep", "300"])}})
    with in_terminal(daemon, "top") as terminal:
        terminal.wait_for("site  running")
        model.answer_plain_prompts(say("a"), HANG)
        for number in range(LINES):
            daemon.detach(f"\x1b[2JJob [bold]{number} " + "long " * 12)
        model.answer_plain_prompts()
        until(
            lambda: re.search(r"(?s)\\x1b\[2JJob \[bold\].*\nand \d+ more\n.*site", terminal.text)
        )
        assert terminal.text.startswith("Roost ")

        daemon.kill()
        terminal.wait_for("Disconnected")
        terminal.wait_for(f"pid {daemon.start().process.pid},")
        terminal.type("q")
        assert terminal.exit_status() == 0


@pytest.mark.parametrize("stdout", [None, subprocess.DEVNULL])
def test_prune_and_delete_ask_first(roost, stdout):
    session_id = roost.chat("hi")["session_id"]
    for command in (["prune", "--older-than", "0s"], ["delete", session_id]):
        with in_terminal(roost, "sessions", *command, stdout=stdout) as terminal:
            terminal.wait_for("[y/N]:")
            terminal.type("\r")
            assert terminal.exit_status() == 1
    assert roost.agent(session_id)


def test_open_gives_the_browser_a_link_that_signs_in(roost, tmp_path):
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/link\n')
    browser.chmod(0o700)
    assert roost.cli("open", BROWSER=str(browser)).stdout == ""
    for link in ((tmp_path / "link").read_text(), roost.cli("open").stdout):
        url, code = link.strip().split("/#code=")
        assert (url, roost.post("/v1/sign-in", code=code).status_code) == (
            roost.discovery["url"],
            200,
        )
