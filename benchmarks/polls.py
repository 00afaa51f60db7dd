"""What a dashboard's poll costs, beside the cheapest route."""

import json
from functools import partial

from .agent_daemons import paced_model
from .daemon import run_roost, with_model
from .harness import Http, in_turns, new_folder, rate
from .report import at_least, compare

SESSIONS, AT_ONCE, ROUNDS = 1000, 4, 4
_AGENTS = "/v1/agent/status"


def measure() -> None:
    with (
        paced_model() as model,
        new_folder() as folder,
        run_roost(folder, with_model(model.url)) as roost,
    ):
        for _ in range(SESSIONS):
            roost.http.post("/v1/chat", {"prompt": "[stream 1]"})
        _compare(roost.http, f"with {SESSIONS:,} sessions", _AGENTS, "/v1/status")
        roost.http.post("/v1/chat", {"prompt": "[stream 10000]", "detach": True})
        _compare(roost.http, "while one of them streams", _AGENTS)


def _compare(http: Http, condition: str, *paths: str) -> None:
    if len(json.loads(http.get(_AGENTS))["agents"]) != SESSIONS:
        raise RuntimeError("the status does not list every session")
    measures = [
        partial(rate, partial(Http.get, path=path), http, AT_ONCE)
        for path in (*paths, "/v1/health")
    ]
    *rates, health = in_turns(measures, ROUNDS)
    for path, polls in zip(paths, rates, strict=True):
        name = f"Polls a second of `{path}`, {condition}"
        compare(name, "", polls, "`/v1/health`", health, at_least(0.5))
