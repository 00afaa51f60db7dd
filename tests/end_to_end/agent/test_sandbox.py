"""Commands at the `full` level, in real bubblewrap. Every socket here is the test's own."""

import json
import os
import pwd
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.support import thread_writes
from tests.support.daemon import Daemon, with_model
from tests.support.model import HANG, KEY, bash, call, script
from tests.support.programs import is_alive, require
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("bubblewrap")


@pytest.fixture(scope="module")
def home():
    """Not under /tmp, which the sandbox replaces: that alone would hide all that is in it."""
    (parent := Path(pwd.getpwuid(os.getuid()).pw_dir, ".cache")).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="roost-test-", dir=parent) as path:
        yield Path(path)


@pytest.fixture(scope="module")
def roost(home, model):
    for name in (".ssh", ".config/gh"):
        (home / name).mkdir(parents=True)
        (home / name / "secret").write_text("classified")
    (home / "dotfiles").mkdir()
    (home / "dotfiles/key").write_text("classified")
    (home / ".ssh/linked").symlink_to("../dotfiles/key")
    with closing(Daemon(home)) as daemon:
        daemon.env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        for name, folder in (("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")):
            daemon.env[name] = os.environ.get(name, str(Path.home() / folder))
        yield daemon.start(with_model(model))


@pytest.fixture
def run(roost, folder):
    def run(*commands, workspace=folder, **fields):
        return roost.use(*map(bash, commands), workspace=str(workspace), autonomy="full", **fields)

    return run


def python(code):
    return shlex.join(["python", "-c", f"from socket import *; {code}"])


def git(folder, command):
    subprocess.run(f"git {command}", shell=True, cwd=folder, check=True)


def descendants(daemon, name):
    found = psutil.Process(daemon.process.pid).children(recursive=True)
    return [each.pid for each in found if each.name() == name]


def test_it_writes_only_to_the_workspace_and_its_own_temporary_folders(run, folder, home):
    inside, beside, private, cache = run(
        "touch made && echo $PWD",
        f"touch {home}/escaped",
        f"touch {folder.parent}/escaped && echo kept > /tmp/note",
        "echo too > $XDG_CACHE_HOME/note; cat /tmp/note $XDG_CACHE_HOME/note",
    )
    assert (inside.text, (folder / "made").exists()) == (f"{folder}\n", True)
    assert "Read-only file system" in beside.text
    assert (private.is_error, (folder.parent / "escaped").exists()) == (False, False)
    assert cache.text == "kept\ntoo\n"
    assert run("cat /tmp/note")[0].is_error  # Another session.


@pytest.mark.parametrize("is_the_workspace", [False, True])
def test_roosts_files_and_credentials_are_out_of_reach(roost, run, home, folder, is_the_workspace):
    secrets = f"~/.ssh/secret ~/.config/gh/secret ~/dotfiles/key {roost.config_file} {roost.home}/*"
    results = run(
        f"cat {secrets}",
        f"echo x > {roost.config_file}; echo x > {roost.home}/key; touch {home}/.ssh/new",
        f"cd {home}; mv .config moved; mv .ssh ssh; umount .ssh; unshare -rm umount .ssh",
        f"cat {secrets} {home}/moved/gh/secret {home}/ssh/secret",
        f"mkdir -p repo; echo 'gitdir: {home}/.ssh/secret' > repo/.git",
        workspace=home if is_the_workspace else folder,
    )
    results += run(f"cat {secrets}", workspace=home if is_the_workspace else folder)
    said = "".join(result.text for result in results)
    assert not any(word in said for word in ("classified", "redacted", "providers", "SQLite"))
    assert (roost.home / "key").read_text().strip() == roost.key
    assert not (home / ".ssh/new").exists()
    assert ("providers" in roost.config_file.read_text(), (home / ".config/gh").exists()) == (
        True,
    ) * 2


def test_a_credential_that_appears_while_a_command_runs_is_hidden_too(roost, folder, home):
    (home / ".netrc").write_text("old")
    files = [home / ".netrc", home / ".aws/credentials"]
    wait = "touch ready; until [ -e go ]; do sleep 0.01; done"
    prompt = script([bash(f"{wait}; cat {shlex.join(map(str, files))}")])
    session_id = roost.detach(prompt, workspace=str(folder), autonomy="full")
    until((folder / "ready").exists)
    for file in files:
        file.parent.mkdir(exist_ok=True)
        (home / "new").write_text("classified")
        (home / "new").replace(file)
    (folder / "go").touch()
    roost.wait_idle(session_id)
    assert roost.results(session_id)[0]["content"].count("No such file") == 2


def test_closing_a_folder_does_not_hide_from_the_daemon_what_needs_protecting(
    daemon, model, folder
):
    git(folder, "init -q outer/inner")
    (folder / "keys/real").mkdir(parents=True)
    (folder / "keys/real/secret").write_text("classified")
    # Root would see into a closed folder regardless.
    as_anyone = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.getuid() == 0)
    config = with_model(model, agent={"hidden_paths": [str(folder / "keys/real")]})
    run = partial(
        daemon.start(config, wrapper=as_anyone).use, workspace=str(folder), autonomy="full"
    )
    assert run(bash("chmod 0 outer keys")) == [("", False)]
    [result] = run(bash("chmod 700 outer keys; cat keys/real/secret; touch outer/inner/.git/x"))
    for name in ("outer", "keys"):
        (folder / name).chmod(0o700)
    assert ("classified" in result.text, (folder / "outer/inner/.git/x").exists()) == (False, False)
    assert "Read-only file system" in result.text


def test_folders_of_any_depth_do_not_break_it(run):
    assert run("mkdir -p $(printf 'd/%.0s' {1..1500})") == [("", False)]
    assert run("rm -r d") == [("", False)]


def test_git_finds_a_repository_that_is_the_home_itself(run, home):
    git(home, "init -q")
    (home / "notes").mkdir()
    found = run("git rev-parse --show-toplevel", workspace=home / "notes")
    shutil.rmtree(home / ".git")
    assert found == [(f"{home}\n", False)]


def test_a_worktree_works_and_the_repository_behind_it_is_read_only(run, folder):
    git(folder, "init -q origin")
    git(folder / "origin", "-c user.name=a -c user.email=a@b commit -qm x --allow-empty")
    git(folder, "clone -q --bare origin data.git && git -C data.git worktree add -q ../tree")
    assert run("git -C tree config a.b c", "touch data.git/hooks/x")[1].is_error
    assert "[a]" not in (folder / "data.git/config").read_text()
    assert run("git log --format=%s", workspace=folder / "tree") == [("x\n", False)]


def test_it_sees_no_key_process_descriptor_or_capability_of_the_hosts(roost, run):
    environment, process, descriptors, capabilities = run(
        "env; cat /proc/*/environ",
        f"kill -0 {roost.process.pid}",
        "ls -l /proc/1/fd /proc/$$/fd; true",
        "grep CapEff /proc/self/status",
    )
    assert not any(word in environment.text for word in ("LOCAL_KEY", KEY, "redacted"))
    assert "No such process" in process.text
    targets = {line.partition(" -> ")[2] for line in descriptors.text.splitlines()}
    assert {each for each in targets if each.startswith("/")} == {"/dev/null"}
    assert capabilities.text.split() == ["CapEff:", "0" * 16]


def test_it_reaches_neither_of_roosts_ports_but_has_a_localhost_of_its_own(roost, run):
    ports = [roost.http.base_url.port, roost.opentool.http.base_url.port]
    *refused, own = run(
        *(python(f"create_connection(('127.0.0.1', {port}))") for port in ports),
        python("s = create_server(('127.0.0.1', 0)); create_connection(s.getsockname())"),
    )
    assert all("Connection refused" in each.text for each in refused)
    assert own == ("", False)


def test_it_reaches_no_unix_socket_of_the_hosts_even_in_the_workspace(run, folder, monkeypatch):
    monkeypatch.chdir(folder)
    with socket.socket(socket.AF_UNIX) as stream, socket.socket(socket.AF_UNIX, 2) as datagrams:
        stream.bind("stream")
        stream.listen()
        datagrams.bind("datagrams")
        *refused, pair = run(
            python("socket(AF_UNIX).connect('stream')"),
            python("socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', 'datagrams')"),
            python("socketpair()[0].connect('stream')"),
            python("a, b = socketpair(); a.send(b'x'); print(b.recv(1))"),
        )
    assert all(each.is_error for each in refused)
    assert pair.text == "b'x'\n"


def test_no_repository_in_the_workspace_can_be_changed_moved_or_replaced(run, folder):
    git(folder, "init -q")
    git(folder, "init -q vendor/lib")
    before = sorted(folder.rglob(".git/**/*"))
    results = run(
        "echo x >> .git/config",
        "touch .git/hooks/pre-commit",
        "mv .git old",
        "rm -rf .git",
        "touch vendor/lib/.git/x",
        "mv vendor elsewhere",
        "git -c user.name=a -c user.email=a@b commit --allow-empty -m x",
    )
    assert [each.is_error for each in results] == [True] * 7
    assert sorted(folder.rglob(".git/**/*")) == before
    assert run("touch vendor/lib/file; git -C vendor/lib status --short")[0].text == "?? file\n"
    assert run("git status --short", workspace=folder / "vendor")[0].text == "?? ./\n"


def test_a_link_put_in_place_of_a_repositorys_parent_is_not_mounted(roost, model, folder, home):
    git(folder, "init -q sub")
    held, release = model.gate()
    prompt = script([bash("true")], [held, bash("touch sub/escaped")])
    session_id = roost.detach(prompt, workspace=str(folder), autonomy="full")
    until(lambda: roost.results(session_id))
    git(home, "init -q outside")
    shutil.rmtree(folder / "sub")
    (folder / "sub").symlink_to(os.path.relpath(home / "outside", folder))
    release()
    roost.wait_idle(session_id)
    assert not (home / "outside/escaped").exists()


@pytest.mark.parametrize(
    ("program", "files", "command", "expected"),
    [
        ("git", {"f": "a\n"}, "echo b > f; git diff; git status --short", "-a\n+b\nAM f"),
        ("python", {"test_a.py": "def test(tmp_path): pass"}, "pytest -q", "1 passed"),
        (
            "npm",
            {
                "package.json": json.dumps({"scripts": {"test": "node --test"}}),
                "lib/package.json": json.dumps({"name": "lib", "version": "1.0.0"}),
                "lib/index.js": "",
                "a.test.js": "require('node:test')('a', () => { require('lib') })",
            },
            "npm install --offline --install-links ./lib && npm test",
            "pass 1",
        ),
        (
            "cargo",
            {
                "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n[workspace]',
                "src/lib.rs": "#[test] fn a() {}",
            },
            "cargo test",
            "1 passed",
        ),
    ],
    ids=["git", "pytest", "npm", "cargo"],
)
def test_real_toolchains_work(run, folder, program, files, command, expected):
    require(program == "python" or shutil.which(program), program)
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    git(folder, "init -q && git add .")
    [result] = run(command)
    assert (expected in result.text, result.is_error) == (True, False), result.text


def test_what_it_leaves_running_ends_with_the_generation(roost, folder):
    stray = "(trap '' TERM; flock lock setsid env -i sleep 300) & until [ -e lock ]; do :; done"
    is_free = partial(subprocess.run, ["flock", "--nonblock", folder / "lock", "true"])
    with roost.stream(
        script([bash(stray)], [HANG]), workspace=str(folder), autonomy="full"
    ) as chat:
        until(lambda: roost.results(chat.session_id) and is_free().returncode)
        roost.cancel(chat.session_id)
        assert is_free().returncode == 0


def test_it_ends_when_the_daemon_is_killed(daemon, model):
    daemon.start(with_model(model)).detach(script([bash("sleep 300")]), autonomy="full")
    pids = until(lambda: descendants(daemon, "sleep")) + descendants(daemon, "bwrap")
    daemon.kill()
    until(lambda: not any(map(is_alive, pids)))


def test_temporary_files_go_with_their_session_or_once_it_is_old(daemon, model):
    daemon.start(with_model(model))
    deleted, kept = (daemon.chat(script([bash("true")]), autonomy="full") for _ in range(2))
    daemon.http.delete(f"/v1/sessions/{deleted['session_id']}")
    (daemon.home / "scratch/of-an-old-session/tmp").mkdir(parents=True)
    daemon.stop()
    daemon.start()
    until(lambda: os.listdir(daemon.home / "scratch") == [kept["session_id"]])  # noqa: PTH208


def test_a_bubblewrap_that_fails_is_never_a_reason_to_run_without_it(daemon, model, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bwrap").write_text("#!/bin/sh\necho no namespaces here; exit 1\n")
    (tmp_path / "bin/bwrap").chmod(0o755)
    daemon.env["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
    denied, listing = daemon.start(with_model(model)).use(
        bash("touch f"), call("LS"), autonomy="full"
    )
    assert ("permission denied" in denied.text, "no namespaces here" in denied.text) == (True, True)
    assert listing.text == "[The folder is empty.]"

    session_id = daemon.detach(script([bash("touch f")]), autonomy="full", approvals=True)
    [approval] = until(lambda: daemon.get("/v1/approvals"))
    assert "there is no sandbox" in approval["reason"]
    daemon.post(f"/v1/approvals/{approval['id']}", allow=True)
    daemon.wait_idle(session_id)
    assert (daemon.workspace / "f").exists()


def test_no_thread_that_a_cancel_leaves_behind_can_bring_a_sessions_folders_back(daemon, model):
    daemon.workspace = daemon.home.parent  # Started in the user's home, it gives each its own.
    daemon.start(with_model(model), wrapper=[sys.executable, "-P", thread_writes.__file__])
    calls = call("Write", path="a", content="x"), call("Read", path="a"), bash("cat a")
    session_id = daemon.chat(script(calls), autonomy="full")["session_id"]
    output = daemon.output.read_text()
    assert "abandonable thread" not in output
    for folder in ("sessions", "scratch"):
        assert f"an awaited thread creates {daemon.home / folder / session_id}" in output
