import json
import signal

import pytest

from tests.support.model import HANG, say
from tests.support.reviews import BUG, Repository, answer, wait_review
from tests.support.waiting import until


@pytest.fixture(scope="module")
def repository(roost):
    return Repository(roost.workspace)


def test_a_review_is_asked_for_shown_listed_and_shown_again(roost, model, repository):
    assert "roost review HEAD" in roost.cli("review").stderr
    sha = repository.commit({"a.py": "1 / 0"}, "Divide")
    model.answer_plain_prompts(answer(BUG | {"message": "Breaks\x1b[2J [bold]"}))
    asked = roost.cli("review", ":/Divide", "--concerns", "maths")
    assert (asked.returncode, asked.stderr) == (4, "")
    assert asked.stdout == (
        f"Review 1 of {sha[:8]} Divide: 1 finding\nLooked at it.\n\n"
        "a.py:2 [high]\n  Breaks\\x1b[2J [bold]\n  Fix: Check b\n"
    )
    assert roost.cli("review", "1").stdout == asked.stdout
    assert json.loads(roost.cli("review", "1", "--json").stdout)["concerns"] == "maths"
    assert roost.cli("review").stdout.split()[6:11] == ["1", sha[:8], "open", "1", "finding,"]


def test_the_exit_status_tells_a_pass_from_a_failure(roost, model, repository):
    repository.commit({"b": "1"})
    model.answer_plain_prompts(say("Fine by me"))
    failed = roost.cli("review", "HEAD")
    assert (failed.returncode, "is not a review" in failed.stderr) == (1, True)
    model.answer_plain_prompts(answer())
    passed = roost.cli("review", "HEAD")
    assert (passed.returncode, "no findings" in passed.stdout) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "there is no commit 'nowhere'"),
        (["999"], "there is no review 999"),
        (["--cancel", "HEAD"], "takes a review's id"),
        (["1", "--model", "local/other"], "not a review's id"),
        (["--detach"], "name the commit"),
    ],
)
def test_a_mistake_is_named(roost, repository, arguments, message):
    assert message in roost.cli("review", *arguments).stderr


def test_a_detached_review_runs_until_it_is_cancelled(roost, model, repository):
    repository.commit({"c": "1"})
    model.answer_plain_prompts(HANG)
    id = roost.cli("review", "HEAD", "--detach").stdout.strip()
    wait_review(roost, id, "running")
    assert roost.cli("review", id, "--cancel").returncode == 0
    assert roost.get(f"/v1/review/{id}")["error"] == "it was cancelled"


def test_ctrl_c_cancels_the_review_that_it_asked_for(roost, model, repository):
    repository.commit({"d": "1"})
    model.answer_plain_prompts(HANG)
    with roost.interruptible_cli("review", "HEAD") as command:
        until(model.open_requests)
        command.send_signal(signal.SIGINT)
        assert command.wait() == 130
    assert roost.get("/v1/review")[0]["error"] == "it was cancelled"
