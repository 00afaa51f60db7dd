"""The Bash tool, as a model uses it."""

import pytest

from tests.support.model import KEY, bash, say, script
from tests.support.programs import is_alive
from tests.support.waiting import until


def result_of(roost, action):
    [result] = roost.use(action, autonomy="yolo")
    return result


def test_a_call_and_its_result_reach_the_model_and_the_transcript(roost, model):
    prompt = script([say("Looking. "), bash("pwd")], [say("Found it.")])
    reply = roost.chat(prompt, autonomy="yolo", cwd="/")
    assert reply["response"] == "Looking. Found it."
    folder = f"{roost.workspace}\n"
    assert model.requests(prompt)[1]["body"]["messages"][-1]["content"] == folder

    _, request, result, _ = roost.messages(reply["session_id"])
    [call] = request["tool_use"]
    assert (call["name"], call["arguments"]) == ("Bash", {"command": "pwd"})
    assert result == {
        "role": "user",
        "content": folder,
        "tool_results": [{"tool_use_id": call["id"], "content": folder}],
        "permission": "allowed",
    }


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("true", ("", False)),
        ("cat", ("", False)),
        (r"printf 'caf\xe9'", ("caf\ufffd", False)),
        ("echo no >&2; exit 3", ("no\n[The command exited with status 3.]", True)),
        ("kill -KILL $$", ("[The command was killed by signal 9 (Killed).]", True)),
        ("a\0b", ("[cannot start bash: embedded null byte.]", True)),
    ],
)
def test_the_result_says_how_the_command_ended(roost, command, expected):
    assert result_of(roost, bash(command)) == expected


def test_a_command_that_leaves_a_sleeper_returns_and_the_sleeper_ends_with_the_turn(
    roost, model, census
):
    held, release = model.gate()
    command = f"setsid sleep 300 & echo $! > {census.path}; echo ok"
    with roost.stream(script([bash(command)], [held, say("bye")]), autonomy="yolo") as stream:
        [result] = until(lambda: roost.results(stream.session_id))
        [sleeper] = census.pids()
        assert (result["content"], is_alive(sleeper)) == ("ok\n", True)
        release()
        assert stream.stop_reason() == "completed"
        assert not is_alive(sleeper)


def test_a_timeout_ends_the_tree_before_the_next_call(roost, tmp_path):
    stubborn = f"trap '' TERM; flock {tmp_path}/lock setsid sleep 300"
    check = f"flock --nonblock {tmp_path}/lock echo free"
    reply = roost.chat(script([bash(stubborn, timeout=0.5), bash(check)]), autonomy="yolo")
    timed_out, leftover = roost.results(reply["session_id"])
    assert timed_out["content"] == "[The command was stopped at its timeout of 0.5 s.]"
    assert leftover["content"] == "free\n"


def test_a_flood_with_no_newline_is_cut_in_the_middle(roost):
    flood = "printf start; head -c 50000000 /dev/zero | tr '\\0' x >&2; printf end"
    text, is_error = result_of(roost, bash(flood))
    assert (text[:6], text[-4:], is_error) == ("startx", "xend", False)
    assert "[... 49,970,008 characters cut ...]" in text
    assert len(text) < 30_100


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("Bash", '{"command": "touch guessed', "not one complete JSON object"),
        ("Bash", '{"command": NaN}', "not one complete JSON object"),
        ("Bash", "[]", "not one complete JSON object"),
        ("Bash", "", "command: is missing"),
        ("Bash", {"command": ["ls"]}, "command: is a list"),
        ("Bash", {"command": "touch guessed", "cwd": "/"}, "cwd: is not a known key"),
        ("no such.tool", {}, "the tools are: Read, Write, Edit, Glob, Grep, LS, Bash"),
    ],
)
def test_a_bad_call_is_not_run_and_the_model_is_told(roost, name, arguments, told):
    text, is_error = result_of(roost, {"call": name, "arguments": arguments})
    assert (told in text, is_error) == (True, True)
    assert not (roost.workspace / "guessed").exists()


def test_keys_are_not_in_the_environment_and_are_redacted_if_found_elsewhere(roost):
    environment, _ = result_of(roost, bash("env"))
    assert "PATH=" in environment
    assert "LOCAL_KEY" not in environment
    (roost.workspace / "leaked").write_text(KEY)
    text, _ = result_of(roost, bash(f"cat {roost.home}/key leaked"))
    assert text == "[redacted]\n[redacted]"


def test_a_key_that_straddles_the_cut_is_still_redacted(roost):
    text, _ = result_of(roost, bash(f"printf '%14980s' ''; cat {roost.home}/key; seq 20000"))
    assert (roost.key[:8] in text, "[redacted]" in text) == (False, True)
