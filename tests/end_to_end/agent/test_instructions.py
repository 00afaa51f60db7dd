"""AGENTS.md and personas shape the system prompt."""

import pytest

from tests.support.daemon import with_model
from tests.support.model import say, script


def system_prompt(daemon, model, **fields):
    reply = daemon.chat(prompt := script([say("ok")]), **fields)
    return model.requests(prompt)[0]["body"]["messages"][0]["content"], reply["session_id"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("AGENTS.md", "Use tabs.\nBe brief.\n", "says:\n\nUse tabs.\nBe brief."),
        ("agents.md", "\ufeff\r\nUse tabs.\r\nBe brief.\r\n", "says:\n\nUse tabs.\nBe brief."),
        ("AGENTS.md", b"Caf\xe9 rules", "Caf\ufffd rules"),
        (
            "AGENTS.md",
            "Tabs".encode("utf-16"),
            "could not be read, so tell the user: it is not UTF-8",
        ),
        ("AGENTS.md", "x" * 500_000, "characters cut"),
    ],
    ids=["clean", "windows", "latin-1", "utf-16", "huge"],
)
def test_agents_md_is_read_as_people_save_it(roost, model, folder, name, content, expected):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert expected in system_prompt(roost, model, workspace=str(folder))[0]


@pytest.mark.parametrize(("target", "is_read"), [("CLAUDE.md", True), ("../private", False)])
def test_agents_md_may_be_a_link_but_not_one_that_leads_out(roost, model, folder, target, is_read):
    (folder / target).write_text("the content")
    (folder / "AGENTS.md").symlink_to(target)
    assert ("the content" in system_prompt(roost, model, workspace=str(folder))[0]) == is_read


def test_a_persona_leads_the_prompt_names_a_model_and_stays_with_its_session(daemon, model):
    (folder := daemon.home.parent / ".rho/state/agents").mkdir(parents=True)
    (folder / "r.md").write_text("---\nname: reviewer\nmodel: careful\n---\nFind faults.\n")
    daemon.start(with_model(model))
    text, session_id = system_prompt(daemon, model, agent="reviewer")
    assert text.startswith("Find faults.\n\nYou are")
    detail = daemon.get(f"/v1/sessions/{session_id}")
    assert (detail["agent"], detail["model"]) == ("reviewer", "local/careful")
    assert daemon.agent(session_id)["agent"] == "reviewer"

    (folder / "r.md").write_text("---\nname: reviewer\nmodel: other\n---\nBe kind.\n")
    assert system_prompt(daemon, model, session_id=session_id)[0].startswith("Be kind.")
    assert daemon.get(f"/v1/sessions/{session_id}")["model"] == "local/careful"

    (folder / "r.md").unlink()
    lost = daemon.post("/v1/chat", prompt="hi", session_id=session_id)
    assert (lost.status_code, 'ask for the agent "none"' in lost.json()["error"]) == (400, True)
    for fields in ({"agent": "none"}, {}):
        assert system_prompt(daemon, model, session_id=session_id, **fields)[0].startswith(
            "You are"
        )
