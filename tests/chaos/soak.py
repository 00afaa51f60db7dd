"""One daemon under load and faults for a long time, and whether it grows."""

import time
from statistics import median

import psutil

from roost.web.mcp.guests import REMEMBERED
from tests.support.mcp import open_mcp_session

from .faults import FAULTS
from .rig import promise

_READINGS = 24
_WARM_UP = 6
"""Readings, during which modules are imported and caches fill."""
_RESTARTS = 3400
"""Each is three events, of which the pool keeps 10,000."""
LEEWAY = {"rss_mib": 4, "blocks": 5000, "tasks": 4, "threads": 4, "descriptors": 4}
"""Pools of threads and connections, and the allocator, ebb and flow by this much."""


def soak(driver, minutes):
    _fill_histories(driver.rig)
    faults = driver.deal([fault for fault in FAULTS if not fault.kills_daemon])
    began, readings = time.monotonic(), []
    _print_row("seconds", "faults", *LEEWAY)
    for number in range(1, _READINGS + 1):
        while time.monotonic() < began + minutes * 60 * number / _READINGS:
            driver.play(next(faults))
        readings.append(reading := _read_at_rest(driver))
        _print_row(round(time.monotonic() - began), driver.faults.total(), *reading.values())
    require_flat(readings[_WARM_UP:])


def require_flat(readings):
    third = len(readings) // 3
    for measure, leeway in LEEWAY.items():
        values = [reading[measure] for reading in readings]
        early, late = median(values[:third]), median(values[-third:])
        promise(late - early <= leeway, f"{measure} grew from {early} to {late}")


def _fill_histories(rig):
    """They are bounded, but under the load alone they fill so slowly as to look like a leak."""
    for _ in range(_RESTARTS):
        rig.daemon.order("plain", "restart")
    for _ in range(REMEMBERED):
        with open_mcp_session(rig.daemon) as never_ended:
            never_ended.names()


def _read_at_rest(driver):
    rig = driver.rig
    driver.rest()
    for tool_id in ("shared", "private"):
        rig.daemon.order(tool_id, "stop")
    rig.daemon.reconnect()
    rig.daemon.get("/v1/health")  # By its answer, the daemon has seen the other connections close.
    process = psutil.Process(rig.daemon.process.pid)
    return {
        "rss_mib": round(process.memory_info().rss / 2**20, 1),
        "blocks": rig.ask_saboteur("count blocks"),  # Python's, which show a leak far sooner.
        "tasks": rig.ask_saboteur("count tasks"),
        "threads": process.num_threads(),
        "descriptors": process.num_fds(),
    }


def _print_row(*cells):
    print(*(f"{cell:>11}" for cell in cells), flush=True)
