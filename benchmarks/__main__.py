"""Measure Roost beside its peers, and print the tables of docs/benchmarks.md."""

import argparse
import resource
import shutil
import signal
import sys

from . import agents, capacity, gateway, history, polls, processes, report

COMPARISONS = {
    "processes": processes.measure,
    "delays": agents.measure_delays,
    "load": agents.measure_load,
    "gateway": gateway.measure,
    "polls": polls.measure,
}
TABLES = {
    "streams": capacity.measure_streams,
    "tools": capacity.measure_tools,
    "history": history.measure,
}
_NEEDED = {"node": "Node.js", "rg": "ripgrep", "bwrap": "bubblewrap", "setsid": "util-linux"}


def main() -> None:
    groups = COMPARISONS | TABLES
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"by default all: {', '.join(groups)}")
    chosen = parser.parse_args().groups or groups
    if unknown := {*chosen} - {*groups}:
        parser.error(f"there is no group {', '.join(unknown)}")
    if missing := [package for name, package in _NEEDED.items() if not shutil.which(name)]:
        sys.exit(f"first install {', '.join(missing)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the peers are ended too.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))

    report.print_machine()
    if {*chosen} & {*COMPARISONS}:
        report.begin_comparisons()
    for name, measure in groups.items():
        if name in chosen:
            measure()


if __name__ == "__main__":
    main()
