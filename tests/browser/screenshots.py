"""Pictures of every view: empty, busy and failing.

Usage: python -m tests.browser.screenshots FOLDER

The sessions are the scripted model's, and the spend of earlier days is made up.
"""

import itertools
import random
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.browser import run_browser, sign_in, visit
from tests.support.daemon import Daemon, tool, with_model
from tests.support.hub import run_hub
from tests.support.mcp import unruly_mcp, with_more
from tests.support.model import HANG, bash, call, run_scripted_model, say, think
from tests.support.waiting import until

VIEWS = "", "sessions", "new", "tools", "tree", "jobs", "spend"
LOOKS = {
    "light": {"viewport": {"width": 1360, "height": 900}},
    "dark": {"viewport": {"width": 1360, "height": 900}, "color_scheme": "dark"},
    "phone": {"viewport": {"width": 375, "height": 760}, "is_mobile": True, "has_touch": True},
}
MODELS = "claude/large", "claude/small", "local/coder"
VERBS = "Add tests for", "Profile", "Document", "Add types to", "Simplify", "Audit", "Speed up"
PARTS = (
    "the importer",
    "the scheduler",
    "rate limits",
    "the search index",
    "exports",
    "retries",
    "billing",
)
SERVERS = "files", "git", "postgres", "browser", "fetch", "time", "memory", "sentry"
BEFORE = """\
    day, month, year = text.split('/')
    return date(int(year), int(month), int(day))"""
AFTER = """\
    day, month, year = map(int, text.split('/'))
    if year < 100:
        year += 2000
    return date(year, month, day)"""
ANSWER = """The failure is in `parse_date`: it read **two-digit years** as the first century.

| Input | Before | After |
|---|---|---|
| `01/02/26` | year 26 | 2026 |
| `01/02/2026` | 2026 | 2026 |

1. Years below 100 now count from 2000.
2. The other formats are unchanged.

Next I will push the branch.
"""


def configuration(model, folder):
    config = with_model(model, {"model": MODELS[0], "max_daily_cost_usd": 50})
    config["providers"]["slow"] = config["providers"]["local"] | {"stall_timeout": 40}
    prices = {name: {"input": 60, "output": 300} for name in ("claude", "local", "slow")}
    ticking = 'while sleep 0.5; do echo "GET /$((i+=1)) 200"; seq 20000 | sort -R >/dev/null; done'
    branch = {"type": "string", "description": "The branch to publish"}
    schema = {"type": "object", "properties": {"branch": branch, "force": {"type": "boolean"}}}
    more = with_more(folder, tools=[{"name": "push", "inputSchema": schema}])
    tools = {name: unruly_mcp(*more) for name in SERVERS}
    return config | {"prices": prices, "tools": tools | {"docs-site": tool(["sh", "-c", ticking])}}


def make_up_spend(daemon):
    chance, hour = random.Random(1), int(time.time() // 3600)
    with closing(sqlite3.connect(daemon.home / "roost.db")) as db, db:
        for day, (rank, name) in itertools.product(range(1, 40), enumerate(MODELS, 1)):
            calls = chance.randrange(40, 900) // (8 if day % 7 < 2 else 1)
            row = hour - 24 * day, name, calls, calls * 9000, calls * 400, calls * 0.03 / rank**2
            db.execute("INSERT INTO hourly_spend VALUES (?, ?, ?, 0, ?, ?, ?)", row)


def get_busy(daemon, model):
    """Returns the session that has the most to show."""

    def start(prompt, phase, *replies, **fields):
        model.answer_plain_prompts(*replies[-1], after=replies[:-1])
        session_id = daemon.detach(prompt, approvals=True, **{"autonomy": "yolo"} | fields)
        daemon.wait_phase(session_id, phase)
        return session_id

    writing = [say("Looking. "), *[{"sleep": 1}, say("And on. ")] * 600]
    for number, (verb, part) in enumerate(itertools.product(VERBS, PARTS)):
        phase, replies = [
            ("streaming", [writing]),
            ("tool", [[bash("while sleep 1; do echo ok; done", timeout=900)]]),
            *[(None, [[call("LS")], [say("Done.")]])] * 2,
        ][number % 4]
        start(f"{verb} {part}", phase, *replies, model=MODELS[number % 3])

    (daemon.workspace / "dates.py").write_text(f"def parse_date(text):\n{BEFORE}\n")
    return start(
        "Fix the failing date test",
        "approval",
        [say("I will start with the parser."), call("Read", path="dates.py")],
        [call("Edit", path="dates.py", old_string=BEFORE, new_string=AFTER)],
        [think("Only this function changed."), say(ANSWER), call("git__push", branch="fix-dates")],
        autonomy="semi",
    )


def go_wrong(daemon, model, hub, streams):
    crash = "echo 'connecting to 127.0.0.1:6379'; echo 'error: connection refused'; exit 1"
    daemon.post("/v1/tools", id="queue", settings=tool(["sh", "-c", crash], max_restarts=2))
    model.answer_plain_prompts({"status": 401})
    daemon.wait_idle(daemon.detach("Upgrade the dependencies"))
    model.answer_plain_prompts(say("First"), HANG)
    stalled = daemon.detach("Migrate the schema", model="slow/coder")

    name = hub.publish({"build/data": random.randbytes(9_000_000)})
    streams.enter_context(daemon.opentool.stream("/servers/pull", hub.reference(name, "held")))
    daemon.opentool.frames("/servers/pull", hub.reference("weather", "no-tool"))
    steps = "RUN true\nRUN echo Compiling 214 files; sleep 300\nRUN true\n"
    (daemon.workspace / "Opentoolfile").write_text(f'{steps}WORKDIR .\nENTRYPOINT ["true"]\n')
    options = {"opentoolfile": str(daemon.workspace / "Opentoolfile"), "name": "notes"}
    streams.enter_context(daemon.opentool.stream("/servers/build", **options))
    until(lambda: daemon.agent(stalled).get("stalled"))


def photograph(pages, folder, scene, places):
    for (look, page), place in itertools.product(pages.items(), places):
        visit(page, place).wait_for_timeout(700)  # For a picture, a pause will do.
        name = "session" if place.startswith("sessions/") else place.replace("/", "-")
        page.screenshot(path=folder / f"{scene}-{name or 'overview'}-{look}.png")


def main(folder, scratch):
    with ExitStack() as running:
        model = running.enter_context(run_scripted_model())
        browser = running.enter_context(run_browser())
        hub = running.enter_context(run_hub(scratch))
        daemon = running.enter_context(closing(Daemon(scratch / "scene"))).start()
        pages = {look: browser.new_page(**options) for look, options in LOOKS.items()}
        for page in pages.values():
            page.on("pageerror", print)
            page.goto(daemon.discovery["url"])
        photograph(pages, folder, "signed-out", [""])
        for page in pages.values():
            sign_in(page, daemon)
        photograph(pages, folder, "empty", VIEWS)

        daemon.configure(configuration(model, scratch))
        daemon.post("/v1/reload")
        make_up_spend(daemon)
        session_id = get_busy(daemon, model)
        photograph(
            pages,
            folder,
            "busy",
            [*VIEWS[1:], f"sessions/{session_id}", "tools/files", "tools/docs-site", ""],
        )
        with ExitStack() as streams:
            go_wrong(daemon, model, hub, streams)
            photograph(pages, folder, "failing", [*VIEWS, "tools/queue"])
            pull = next(job for job in daemon.get("/v1/jobs") if job["state"] == "running")
            daemon.post(f"/v1/jobs/{pull['id']}/cancel")
            for page in pages.values():
                visit(page, "").get_by_role("button", name="Dismiss the").click()
                page.mouse.move(0, 0)
            photograph(pages, folder, "manual", [""])
        daemon.stop()
        photograph(pages, folder, "disconnected", [""])


if __name__ == "__main__":
    (pictures := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        main(pictures, Path(temporary))
