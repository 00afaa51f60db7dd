"""After any mix of prompts, cancels, crashes and faults, a strict model takes the next request."""

import random

import pytest

from tests.support.daemon import with_model
from tests.support.model import HANG, bash, call, event, run_scripted_model, say, script, think
from tests.support.waiting import until

WINDOW = 6000
STEPS = 40
MODELS = ["local/test", "local/deepseek", "claude/test"]
HARMLESS = [
    say("Some text. "),
    say(" "),
    say("wordy ", 300),
    think("A thought."),
    call("LS"),
    call("LS") | {"id": "same:0", "signed": True},
    call("Read", path="large"),
    call("Write", path="file", content="text"),
    call("no such tool"),
    {"call": "Edit", "arguments": '{"path": "cut sh'},
    bash("seq 3000"),
    {"finish": "length"},
]
FAULTS = [
    {"drop": True},
    {"raw": "data: <html>\n\n"},
    {"finish": "content_filter"},
    event({"error": {"message": "broke"}}),
]
# Each holds the generation in its phase until something ends it.
HOLDS = {"tool": [bash("sleep 300"), call("LS")], "approval": [call("Read", path="../outside")]}


def some_replies(chance):
    """Each has a call, so the turn goes on past them."""
    count = chance.randint(0, 3)
    return [[*chance.choices(HARMLESS, k=chance.randint(0, 4)), call("LS")] for _ in range(count)]


def interrupt(daemon, model, chance, fields):
    hold = chance.choice([*HOLDS, "model"])
    last = HOLDS.get(hold) or [*chance.choices(HARMLESS, k=chance.randint(0, 2)), HANG]
    prompt = script(*(replies := some_replies(chance)), last)
    autonomy = "semi" if hold == "approval" else "yolo"
    fields |= {"autonomy": autonomy, "approvals": hold == "approval"}
    session_id = daemon.detach(prompt, **fields)
    if chance.random() < 0.7:  # Otherwise it ends wherever it happens to be.
        until(lambda: len(model.requests(prompt)) > len(replies) or daemon.get("/v1/approvals"))
        if hold in HOLDS:
            daemon.wait_phase(session_id, hold)
    if chance.random() < 0.3:
        daemon.detach("queued", session_id=session_id)
    if chance.random() < 0.7:
        daemon.cancel(session_id, all=True)
    else:
        chance.choice([daemon.kill, daemon.stop])()
        daemon.start()


@pytest.mark.parametrize("seed", range(3))
def test_the_next_prompt_always_works(daemon, seed):
    chance = random.Random(seed)
    (daemon.workspace / "large").write_text("line of text\n" * 3000)
    with run_scripted_model("--window", str(WINDOW)) as model:
        known = {"context_window": WINDOW} if seed else {}
        session_id = daemon.start(with_model(model, **known)).chat("begin")["session_id"]
        for _ in range(STEPS):
            model.answer_plain_prompts(chance.choice([say("Notes."), {"status": 403}]))
            fields = {"session_id": session_id, "model": chance.choice(MODELS)}
            if chance.random() < 0.4:
                interrupt(daemon, model, chance, fields)
            else:
                ending = chance.choice(
                    [[], [say("The end.")], [{"status": 403}], [say("Half"), chance.choice(FAULTS)]]
                )
                autonomy = chance.choice(["supervised", "basic", "yolo"])
                prompt = script(*some_replies(chance), ending)
                daemon.post("/v1/chat", prompt=prompt, autonomy=autonomy, **fields)
            if chance.random() < 0.5:
                fields = {"session_id": session_id, "model": chance.choice(MODELS)}
                assert (
                    daemon.chat(script([say("Still here.")]), **fields)["response"] == "Still here."
                )

        # These two cannot be foreseen, and each was followed by a request that was accepted.
        expected = ("signature", *([] if known else ["context length", "too long"]))
        assert [each for each in model.refusals() if not any(w in each for w in expected)] == []

    messages = daemon.messages(session_id)
    calls = [each["id"] for message in messages for each in message.get("tool_use", [])]
    assert calls == [result["tool_use_id"] for result in daemon.results(session_id)]
