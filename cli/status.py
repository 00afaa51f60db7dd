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
    busy = [each for each in newest_first if each.phase or each.background_commands]
    idle = [each for each in newest_first if not (each.phase or each.background_commands)]
    rows = [
        (a.session_id, a.state, _doing(a), a.turns, age_of(datetime.fromisoformat(a.last_progress)))
        for a in busy + idle[:_IDLE_SESSIONS_SHOWN]
    ]
    print_table(["SESSION", "STATE", "DETAIL", "TURNS", "QUIET"], rows)
    if len(idle) > _IDLE_SESSIONS_SHOWN:
        print_line(f"and {len(idle) - _IDLE_SESSIONS_SHOWN} more; --json lists them all")


def _doing(agent: AgentStatus) -> str | None:
    """Its phase, or else how it last stopped."""
    commands = agent.background_commands and f"{agent.background_commands} in the background"
    return (
        ", ".join(str(each) for each in (agent.phase or agent.stop_reason, commands) if each)
        or None
    )
