"""`roost status`."""

import dataclasses
from datetime import datetime

from attrs import asdict

from ..client.agents import AgentStatus
from ..client.tools import ToolStatus
from .client import connect
from .output import age, age_of, print_json, print_line, print_table

_IDLE_SESSIONS_SHOWN = 5


def status(*, as_json: bool) -> None:
    with connect() as client:
        daemon, health = client.daemon, client.health()
        tools, agents = client.tools.statuses(), client.agents.statuses()
    if as_json:
        lists = {"tools": list(map(asdict, tools)), "agents": list(map(asdict, agents))}
        print_json(dataclasses.asdict(daemon) | asdict(health) | lists)
        return

    print_line(f"Roost {health.version} at {daemon.url}, pid {daemon.pid}, up {health.uptime}")
    print_line(f"OpenTool API at {daemon.opentool_url}")
    if not health.ready:
        print_line(f"Chat is not ready: {health.reason}", "yellow")
    if tools:
        print_line()
        _show_tools(tools)
    if agents:
        print_line()
        _show_sessions(agents)


def _show_tools(tools: list[ToolStatus]) -> None:
    rows = [(t.alias, t.state, t.pid, age(t.uptime_seconds), t.restarts) for t in tools]
    print_table(["TOOL", "STATE", "PID", "UP", "RESTARTS"], rows)
    for tool in tools:
        if tool.state in ("backoff", "failed"):
            print_line(f"\n{tool.alias}: {tool.reason}", "red")
            for line in (tool.last_output or "").strip().splitlines()[-3:]:
                print_line(f"  {line.rstrip()}", "dim")


def _show_sessions(agents: list[AgentStatus]) -> None:
    newest_first = sorted(agents, key=lambda agent: agent.last_progress, reverse=True)
    working = [agent for agent in newest_first if agent.state == "working"]
    idle = [agent for agent in newest_first if agent.state != "working"]
    rows = [
        (a.session_id, a.state, a.phase, a.turns, age_of(datetime.fromisoformat(a.last_progress)))
        for a in working + idle[:_IDLE_SESSIONS_SHOWN]
    ]
    print_table(["SESSION", "STATE", "PHASE", "TURNS", "QUIET"], rows)
    if len(idle) > _IDLE_SESSIONS_SHOWN:
        print_line(f"and {len(idle) - _IDLE_SESSIONS_SHOWN} more; --json lists them all")
