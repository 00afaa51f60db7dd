"""Commands in the background belong to their session."""

import re

import pytest

from tests.support.daemon import with_model
from tests.support.model import HANG, bash, call, script
from tests.support.waiting import until


def start(daemon, command, autonomy="yolo", **fields):
    reply = daemon.chat(script([bash(command, background=True)]), autonomy=autonomy, **fields)
    [id] = re.findall(r"bg-\w+", daemon.results(reply["session_id"])[-1]["content"])
    return reply["session_id"], id


@pytest.mark.parametrize("autonomy", ["full", "yolo"])
def test_it_outlasts_its_prompt_and_its_output_is_read_once(roost, folder, bubblewrap, autonomy):
    command = "echo first; touch ready; until [ -e go ]; do sleep 0.01; done; echo last; exit 3"
    session_id, id = start(roost, command, autonomy, workspace=str(folder))
    status = roost.agent(session_id)
    assert (status["state"], status["background_commands"]) == ("idle", 1)

    def output(**arguments):
        return roost.use(call("BashOutput", id=id, **arguments), session_id=session_id)[0].text

    until((folder / "ready").exists)
    assert [output(), output()] == ["first\n[It is still running.]", "[It is still running.]"]
    (folder / "go").touch()
    until(lambda: roost.agent(session_id)["background_commands"] == 0)
    assert output(wait=20) == "last\n[The command exited with status 3.]"
    assert "There is no background command" in output()


def test_another_session_cannot_touch_it(roost):
    session_id, id = start(roost, "sleep 300")
    assert roost.use(call("BashStop", id=id), autonomy="yolo")[0].is_error
    assert roost.agent(session_id)["background_commands"] == 1
    roost.cancel(session_id)


@pytest.mark.parametrize(
    "how", ["BashStop", "cancel", "cancel a prompt", "hang up", "delete", "stop"]
)
def test_its_whole_tree_is_gone_when_it_is_ended(daemon, model, census, how):
    daemon.start(with_model(model))
    session_id, id = start(daemon, f"setsid sleep 300 & echo $! $$ > {census.path}; wait")
    census.wait_for(2)
    if how == "BashStop":
        daemon.use(call("BashStop", id=id), session_id=session_id)
    elif how == "cancel":
        daemon.cancel(session_id)
    elif how == "cancel a prompt":
        daemon.cancel(daemon.detach(script([HANG]), session_id=session_id))
    elif how == "hang up":
        with daemon.stream(script([HANG]), session_id=session_id):
            pass
        daemon.wait_idle(session_id)
    elif how == "delete":
        daemon.http.delete(f"/v1/sessions/{session_id}")
    else:
        daemon.stop()
    assert census.alive() == []


def test_a_timeout_covers_what_it_has_left_running(roost, census):
    command = bash(f"sleep 300 & echo $! > {census.path}", background=True, timeout=1)
    session_id = roost.chat(script([command]), autonomy="yolo")["session_id"]
    until(lambda: roost.agent(session_id)["background_commands"] == 0)
    assert (len(census.pids()), census.alive()) == (1, [])


def test_a_session_has_a_limit(roost):
    prompt = script([bash(f"sleep {300 + n}", background=True) for n in range(33)])
    session_id = roost.chat(prompt, autonomy="yolo")["session_id"]
    assert "32 commands is the limit" in roost.results(session_id)[-1]["content"]
    roost.cancel(session_id)
    assert roost.post("/v1/cancel", session_id=session_id).status_code == 404


def test_one_that_cannot_start_is_an_error(roost):
    [result] = roost.use(bash("a\0b", background=True), autonomy="yolo")
    assert result == ("[cannot start bash: embedded null byte.]", True)
