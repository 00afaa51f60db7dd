"""A model fixes a failing test in a small repository, with real tools in a real sandbox."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.daemon import with_model
from tests.support.model import bash, call, say, script, think


def test_a_model_searches_reads_edits_and_runs_the_tests(daemon, model, api, bubblewrap):
    project = daemon.workspace
    (project / "AGENTS.md").write_text("Run pytest before you finish.\n")
    (project / "prices.py").write_text("def total(prices):\n    return sum(prices[1:])\n")
    (project / "test_prices.py").write_text(
        "from prices import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
    )
    subprocess.run("git init -q && git add .", shell=True, cwd=project, check=True)
    daemon.env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    daemon.start(with_model(model, agent={"max_autonomy": "full"}))

    fix = call("Edit", path="prices.py", old_string="prices[1:]", new_string="prices")
    prompt = script(
        [think("See it fail first."), say("Running the tests. "), bash("pytest -q")],
        [call("Grep", pattern=r"def total\("), call("Glob", pattern="test_*.py")],
        [call("Read", path="prices.py")],
        [think("The first price is skipped."), fix],
        [bash("pytest -q && git diff")],
        [say("Fixed.")],
    )
    reply = daemon.chat(prompt, model=api, autonomy="full")
    assert (reply["response"], reply["stop_reason"]) == ("Running the tests. Fixed.", "completed")

    failing, found, listed, read, edited, passing = daemon.results(reply["session_id"])
    assert ("1 failed" in failing["content"], failing["is_error"]) == (True, True)
    assert found["content"] == "prices.py:1:def total(prices):"
    assert listed["content"] == "test_prices.py"
    assert read["content"] == "1\tdef total(prices):\n2\t    return sum(prices[1:])"
    assert edited["content"] == "Edited prices.py at line 2."
    assert "1 passed" in passing["content"]
    assert "+    return sum(prices)" in passing["content"]
    assert "Run pytest before you finish." in str(model.requests(prompt)[0]["body"])
