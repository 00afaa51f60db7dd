"""What each level lets a model do, and what no level below yolo does."""

import os
import subprocess
import threading

import pytest

from tests.support.daemon import with_model
from tests.support.model import bash, call, say, script
from tests.support.programs import CHECKOUT

READS = ["Read", "Glob", "Grep", "LS"]
EVERY_TOOL = ["Read", "Write", "Edit", "Glob", "Grep", "LS", "Bash", "BashOutput", "BashStop"]


def offered(model, prompt):
    return [tool["function"]["name"] for tool in model.requests(prompt)[0]["body"].get("tools", [])]


def reads_of(path):
    return [
        call("Read", path=f"{path}/secret"),
        call("LS", path=str(path)),
        call("Grep", pattern="classified", path=str(path)),
        call("Glob", pattern=f"{path}/*"),
    ]


def writes_to(path):
    return [
        call("Write", path=f"{path}/new", content="x"),
        call("Edit", path=f"{path}/secret", old_string="classified", new_string="x"),
    ]


@pytest.mark.parametrize(
    ("autonomy", "allowed", "tools"),
    [
        ("supervised", 0, []),
        ("", 1, READS),
        ("basic", 1, READS),
        ("semi", 2, EVERY_TOOL[:6]),
        ("full", 3, EVERY_TOOL),
        ("yolo", 4, EVERY_TOOL),
    ],
)
def test_each_level_allows_one_thing_more(
    roost, model, folder, bubblewrap, autonomy, allowed, tools
):
    write = call("Write", path="written", content="")
    prompt = script([call("LS"), write, bash("touch boxed"), bash("touch free", unsandboxed=True)])
    reply = roost.chat(prompt, workspace=str(folder), autonomy=autonomy)
    results = roost.messages(reply["session_id"])[2:-1]
    assert [each["permission"] for each in results] == ["allowed"] * allowed + ["denied"] * (
        4 - allowed
    )
    assert all("permission denied" in each["content"] for each in results[allowed:])
    made = {path.name for path in folder.iterdir()}
    assert made == set([None, "written", "boxed", "free"][1:allowed])
    assert offered(model, prompt) == tools


def test_the_cap_refuses_more_and_lowers_the_default(daemon, model):
    daemon.start(with_model(model, agent={"max_autonomy": "supervised"}))
    refused = daemon.post("/v1/chat", prompt="hi", autonomy="basic")
    assert (refused.status_code, refused.json()["code"]) == (400, "autonomy_denied")
    assert "permission denied" in daemon.use(call("LS"))[0].text


def test_yolo_has_to_be_granted_by_the_configuration(daemon, model):
    daemon.start(with_model(model) | {"agent": {"model": "local/test"}})
    assert daemon.post("/v1/chat", prompt="hi", autonomy="yolo").status_code == 400


@pytest.mark.parametrize("way", ["../outside", "sub/../../outside", "link", "absolute"])
def test_no_file_tool_leaves_the_workspace(use, folder, way):
    (outside := folder.parent / "outside").mkdir()
    (outside / "secret").write_text("classified")
    (folder / "link").symlink_to(outside)
    (folder / "file-link").symlink_to(outside / "secret")
    path = outside if way == "absolute" else way
    *results, everywhere = use(
        *reads_of(path), *writes_to(path), call("Grep", pattern="classified")
    )
    assert all("outside the workspace" in each.text and each.is_error for each in results)
    assert everywhere.text.startswith("No match")
    assert [(each.name, each.read_text()) for each in outside.iterdir()] == [
        ("secret", "classified")
    ]
    assert use(*reads_of(path), autonomy="yolo")[0].text == "1\tclassified"


def test_a_folder_that_keeps_turning_into_a_link_lets_nothing_out(use, folder):
    (outside := folder.parent / "outside").mkdir()
    (outside / "secret").write_text("classified")
    (folder / "real").mkdir()
    (folder / "link").symlink_to(outside)
    done = threading.Event()

    def swap():
        while not done.is_set():
            for name in ("real", "link"):
                (folder / name).rename(folder / "d").rename(folder / name)

    (swapper := threading.Thread(target=swap)).start()
    try:
        results = use(*[call("Read", path="d/secret")] * 300)
    finally:
        done.set()
        swapper.join()
    assert not any("classified" in result.text for result in results)


def test_git_data_can_be_read_but_not_changed(use, folder):
    for data in (".git", "sub/.git"):
        (folder / data).mkdir(parents=True)
        (folder / data / "secret").write_text("classified")
    (folder / "alias").symlink_to(".git")
    subprocess.run("git init -q --separate-git-dir store other", shell=True, cwd=folder, check=True)
    places = [".git", "sub/.git", "alias", "new/.GIT", "store/hooks"]
    read, *writes = use(reads_of(".git")[0], *(c for path in places for c in writes_to(path)))
    assert read.text == "1\tclassified"
    assert all("is protected" in each.text for each in writes)


def test_the_code_that_a_search_runs_cannot_be_changed(use):
    change = {"old_string": "not in the file", "new_string": ""}
    files = ["actors/builtin/search_program.py", "state/files.py", "README.md"]
    results = use(*(call("Edit", path=each, **change) for each in files), workspace=str(CHECKOUT))
    assert ["is protected" in each.text for each in results] == [True, True, False]


def test_in_the_users_home_credentials_and_roosts_own_files_are_hidden(daemon, model):
    home = daemon.home.parent
    for name in (".ssh", ".config/gh", "dotfiles/aws", "private"):
        (home / name).mkdir(parents=True)
        (home / name / "secret").write_text("classified")
    (home / ".aws").symlink_to("dotfiles/aws")
    daemon.start(with_model(model, agent={"hidden_paths": ["private"]}))

    hidden = ["~/.ssh", ".SSH", ".config/gh", "dotfiles/aws", "private", daemon.home]
    calls = [each for path in hidden for each in (*reads_of(path), *writes_to(path))]
    calls += [call("Read", path=str(daemon.config_file)), call("Read", path="/proc/self/environ")]
    # Not even with an approval, for which these would otherwise wait.
    results = daemon.use(*calls, workspace=str(home), autonomy="semi", approvals=True)
    assert all("is protected" in each.text for each in results)

    grep, glob, ls = daemon.use(*reads_of(".")[2:], call("LS"), workspace=str(home))
    assert grep.text.startswith("No match")
    assert (glob.text, ".ssh" in ls.text) == ("output", False)

    refused = daemon.post("/v1/chat", prompt="hi", workspace=str(home / ".ssh"))
    assert (refused.status_code, refused.json()["code"]) == (400, "invalid_workspace")


def test_started_in_the_users_home_each_session_gets_a_folder_of_its_own(daemon, model, bubblewrap):
    daemon.env["HOME"] = str(daemon.workspace)
    (daemon.workspace / "diary").touch()
    daemon.start(with_model(model))
    first = daemon.chat(script([call("Write", path="mine", content="1")]), autonomy="semi")
    own = daemon.get(f"/v1/sessions/{first['session_id']}")["workspace"]

    listing, theirs, shell = daemon.use(
        call("LS"),
        call("Read", path=f"{own}/mine"),
        bash(f"touch a; ls; ls {own}"),
        autonomy="full",
    )
    assert (listing.text, "is protected" in theirs.text) == ("[The folder is empty.]", True)
    assert (shell.text.startswith("a\n"), "No such file" in shell.text) == (True, True)
    assert daemon.use(call("Glob", pattern="*"), session_id=first["session_id"])[0].text == "mine"
    daemon.http.delete(f"/v1/sessions/{first['session_id']}")
    assert not os.path.exists(own)


def test_a_start_up_folder_with_an_unusual_space_is_the_workspace(daemon, model):
    daemon.workspace = daemon.workspace.rename(daemon.workspace.with_name("my\u00a0project"))
    (daemon.workspace / "notes").touch()
    assert daemon.start(with_model(model)).use(call("LS")) == [("notes", False)]


def test_the_workspace_is_stored_and_a_queued_prompt_changes_it_only_in_its_turn(
    roost, model, folder
):
    held, release = model.gate()
    pwd = [bash("pwd")]
    session_id = roost.detach(script([held, say("first")]), workspace=str(folder))
    for fields in ({}, {"workspace": str(folder.parent)}, {}):
        roost.detach(script(pwd), session_id=session_id, autonomy="yolo", **fields)
    release()
    roost.wait_idle(session_id)
    folders = [result["content"].strip() for result in roost.results(session_id)]
    assert folders == [str(folder), str(folder.parent), str(folder.parent)]
