import re
import signal

import pytest

from roost.cli.names import short
from tests.support.model import HANG, bash, call, say, script
from tests.support.waiting import until


def test_only_the_reply_goes_to_standard_output_and_a_session_can_be_continued(roost):
    first = roost.cli("chat", script([say("one\n"), say("\n  two é")]))
    assert (first.returncode, first.stdout) == (0, "one\n\n  two é\n")
    [session_id] = re.findall(r"--session (\S+)", first.stderr)
    second = roost.cli("chat", "--session", session_id, "more")
    assert (second.stdout, second.stderr) == ("You said: more\n", "")
    assert re.search(rf"{session_id} +completed +2", roost.cli("status").stdout)


def test_terminal_escapes_in_a_reply_stay_text(roost):
    done = roost.cli("chat", script([say("\x1b]0;title\x07\x9b2J\tend")]))
    assert done.stdout == "\\x1b]0;title\\x07\\x9b2J\tend\n"


def test_a_reply_that_the_locale_cannot_write_is_escaped(roost):
    done = roost.cli("chat", script([say("café")]), PYTHONIOENCODING="ascii")
    assert done.stdout == "caf\\xe9\n"


@pytest.mark.parametrize(
    ("ending", "cause"), [({"drop": True}, "failed at"), ({"finish": "length"}, "max_tokens")]
)
def test_a_reply_that_is_not_whole_fails_the_command(roost, ending, cause):
    done = roost.cli("chat", script([say("half"), ending]))
    assert (done.returncode, done.stdout, cause in done.stderr) == (1, "half\n", True)


def test_the_reply_streams_and_ctrl_c_cancels_it(roost, model):
    prompt = script([say("streaming"), HANG])
    with roost.interruptible_cli("chat", prompt) as chat:
        assert chat.stdout.read(6) == b"stream"
        chat.send_signal(signal.SIGINT)
        assert (chat.wait(), b"Traceback" in chat.stderr.read()) == (130, False)
    until(lambda: not model.requests(prompt)[0]["open"])


def test_its_own_folder_is_the_workspace_and_it_can_detach(roost, tmp_path):
    prompt = script([call("Write", path="made", content="")])
    done = roost.cli("chat", "--autonomy", "semi", "--detach", prompt, cwd=tmp_path)
    assert roost.wait_idle(done.stdout.strip())["content"] == "Done."
    assert (tmp_path / "made").exists()


def test_a_cap_is_explained_and_fails_the_command(roost):
    done = roost.cli("chat", "--max-turns", "1", script([call("LS")]))
    assert (done.returncode, "Stopped at the turn limit of 1." in done.stderr) == (1, True)


def test_the_home_is_a_workspace_only_when_it_is_named(roost):
    home = roost.env["HOME"]
    for options, expected in (([], str(roost.workspace)), (["--workspace", "."], home)):
        done = roost.cli("chat", "--detach", "hi", *options, cwd=home)
        assert roost.agent(done.stdout.strip())["workspace"] == expected
        assert ("too wide" in done.stderr) == (not options)


def test_detached_work_shows_in_status_and_can_be_cancelled(roost):
    prompt = script([bash("sleep 300", background=True)], [{"status": 403}])
    roost.wait_idle(session_id := roost.detach(prompt, autonomy="yolo"))
    assert re.search(
        rf"{short(session_id)} +error, 1 in the background", roost.cli("status").stdout
    )
    assert roost.cli("cancel", session_id).returncode == 0
    assert roost.agent(session_id)["background_commands"] == 0
