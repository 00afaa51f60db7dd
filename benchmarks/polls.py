"""What a dashboard's poll costs, beside the cheapest route."""

import json
from functools import partial

from .agent_daemons import paced_model
from .daemon import run_roost, with_model
from .harness import Http, in_turns, new_folder, rate
from .report import at_least, compare

SESSIONS, AT_ONCE, ROUNDS = 1000, 4, 4
_PATHS = "/v1/agent/status", "/v1/status"


def measure() -> None:
    with (
        paced_model() as model,
        new_folder() as folder,
        run_roost(folder, with_model(model.url)) as roost,
    ):
        for _ in range(SESSIONS):
            roost.http.post("/v1/chat", {"prompt": "[stream 1]"})
        if len(json.loads(roost.http.get(_PATHS[0]))["agents"]) != SESSIONS:
            raise RuntimeError("the status does not list every session")
        measures = [
            partial(rate, partial(Http.get, path=path), roost.http, AT_ONCE)
            for path in (*_PATHS, "/v1/health")
        ]
        *rates, health = in_turns(measures, ROUNDS)
    for path, polls in zip(_PATHS, rates, strict=True):
        name = f"Polls a second of `{path}`, with {SESSIONS:,} sessions"
        compare(name, "", polls, "`/v1/health`", health, at_least(0.5))
