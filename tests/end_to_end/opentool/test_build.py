import json
import os
import uuid

import pytest

from tests.support.archives import LAUNCHER
from tests.support.model import KEY
from tests.support.opentool import refusal
from tests.support.waiting import until

END = "\nWORKDIR build\nENTRYPOINT launch\n"


@pytest.fixture
def project(tmp_path):
    """Writes an Opentoolfile, and gives the query that builds it."""
    (folder := tmp_path / "project/build").mkdir(parents=True)
    (folder / "launch").write_text(LAUNCHER)
    name = uuid.uuid4().hex

    def write(text, end=END):
        (folder.parent / "Opentoolfile").write_text(text + end)
        return {"opentoolfile": folder.parent, "name": name}

    return write


def output_of(frames):
    return "".join(payload["output"] for name, payload in frames if name == "data")


def test_output_is_live_and_the_tool_gets_what_the_file_says(api, project, tmp_path):
    query = project(
        f"""ARG WHO=world
        ENV GREETING="hello, $WHO"
        RUN echo "$WHO \u2028" >&2; until test -e {tmp_path}/go; do sleep 0.01; done
        RUN printf 'echo helped' > build/helper && chmod +x build/helper""",
        '\nWORKDIR build\nENTRYPOINT ["launch", "one word"]\nCMD ["--two ${WHO}", "\'$PWD\'"]',
    )
    with api.stream("/servers/build", **query, tag="1; $(id)") as events:
        assert next(events) == ("start", {"message": f"Building {query['name']}:1; $(id)"})
        assert next(events)[1]["script"].startswith('echo "world ')
        assert next(events) == ("data", {"script": "", "output": "world \u2028\n"})
        (tmp_path / "go").touch()
        *_, (name, done) = events
    assert (name, done["server"]["source"]["kind"], events.broken_off) == ("done", "build", False)

    seen = api.call(api.create(done["server"]["id"]), "describe")
    assert seen["argv"][1:7] == [
        "one word",
        "--two",
        "world",
        "$PWD",
        "--opentoolServerTag",
        "1; $(id)",
    ]
    assert (seen["env"]["GREETING"], "WHO" in seen["env"]) == ("hello, world", False)
    assert os.access(f"{seen['cwd']}/helper", os.X_OK)


def test_building_again_gives_the_same_server_unless_the_content_changed(api, project):
    query = project("RUN echo 1 > build/data")
    first, second = (api.frames("/servers/build", **query)[-1][1]["server"] for _ in range(2))
    assert (first["id"], first["version"]) == (second["id"], "latest")
    name, error = api.frames("/servers/build", **project("RUN echo 2 > build/data"))[-1]
    assert (name, error["status"], error["code"]) == ("error", 409, "ARTIFACT_SOURCE_CONFLICT")
    with_no_step = api.http.post("/servers/build", params=project(""))
    assert refusal(with_no_step)[:2] == (409, "ARTIFACT_SOURCE_CONFLICT")
    assert api.frames("/servers/build", **project(""), tag="2")[-1][0] == "done"


def test_a_mistake_in_the_file_is_an_http_error_and_nothing_runs(api, project, tmp_path):
    query = project(f"RUN touch {tmp_path}/ran\nRNU make")
    status, code, message = refusal(api.http.post("/servers/build", params=query))
    assert (status, code, "line 2: RNU" in message) == (422, "OPENTOOLFILE_INVALID", True)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "end", "code", "cause"),
    [
        (
            "RUN true\nRUN exit 7\nRUN echo on",
            END,
            "BUILD_COMMAND_FAILED",
            "line 2: RUN exited with status 7",
        ),
        (
            "",
            "RUN :\nWORKDIR dist\nENTRYPOINT a",
            "OPENTOOLFILE_INVALID",
            "line 2: there is no folder dist",
        ),
        (
            "",
            "RUN :\nWORKDIR build\nENTRYPOINT ./a",
            "OPENTOOLFILE_INVALID",
            "line 3: the entrypoint ./a",
        ),
    ],
)
def test_a_later_failure_reaches_even_a_client_that_ignores_error_events(
    roost, api, project, text, end, code, cause
):
    before = api.get("/servers/list")
    with api.stream("/servers/build", **project(text, end)) as events:
        *frames, (name, error) = events
    assert (name, error["code"], cause in error["message"]) == ("error", code, True)
    assert (events.broken_off, output_of(frames)) == (True, f"error: {error['message']}\n")
    assert (api.get("/servers/list"), list((roost.home / "staging").iterdir())) == (before, [])


def test_a_script_that_would_run_the_projects_interpreter_earns_a_warning(api, project):
    frames = api.frames(
        "/servers/build", **project('RUN echo "#!$PWD/build/python" > build/launch')
    )
    assert (frames[-1][0], "line 3: this script is run by /" in output_of(frames)) == ("done", True)


def test_hanging_up_ends_the_whole_step(api, project, census):
    before = api.get("/servers/list")
    with api.stream("/servers/build", **project(f"RUN {census.shell('leave-session')}")):
        census.wait_for(2)
    until(lambda: not census.alive())
    assert api.get("/servers/list") == before


def test_a_step_is_ended_at_the_time_limit_and_by_the_daemons_stop(daemon, project, census):
    api = daemon.start({"server": {"build_timeout": 0.2}}).opentool
    _, error = api.frames("/servers/build", **project("RUN sleep 300"))[-1]
    assert "line 1: RUN was stopped at the build_timeout of 0.2 s" in error["message"]

    daemon.stop()
    api = daemon.start({}).opentool
    with api.stream("/servers/build", **project(f"RUN {census.shell('idle')}")) as events:
        census.wait_for(1)
        daemon.process.terminate()
        *_, (_, error) = events
    assert (error["code"], census.alive()) == ("DAEMON_UNAVAILABLE", [])


def test_builds_of_one_folder_take_turns(api, project, tmp_path):
    query = project(f"RUN mkdir busy; until test -e {tmp_path}/go; do sleep 0.01; done; rmdir busy")
    with api.stream("/servers/build", **query, tag="1") as first:
        first.until(lambda name, payload: name == "data")
        with api.stream("/servers/build", **query, tag="2") as second:
            second.until(lambda _, payload: "waiting for another" in payload.get("output", ""))
            (tmp_path / "go").touch()
            assert [list(events)[-1][0] for events in (first, second)] == ["done", "done"]


def test_a_step_sees_no_secret_and_shows_none(roost, api, project):
    frames = api.frames("/servers/build", **project(f"FROM x\nRUN env; echo {roost.key}"))
    assert output_of(frames).startswith("warning: Opentoolfile: line 1: FROM")
    assert "PATH=" in output_of(frames)
    assert [
        secret for secret in (KEY, roost.key, "HOST_TOKEN") if secret in json.dumps(frames)
    ] == []
    assert "LOCAL_KEY" not in output_of(frames)
