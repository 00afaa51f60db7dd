"""Strike a daemon with faults while it is under load, and check its promises after each."""

import argparse
import secrets
import shutil
import signal
import time
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from .driver import open_driver
from .faults import FAULTS
from .soak import soak


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--faults", type=int, default=100, help="one in eight kills the daemon")
    length.add_argument("--soak", type=float, metavar="MINUTES", help="with one daemon throughout")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the daemon is ended too.

    folder, began = Path(mkdtemp(prefix="roost-chaos-")).resolve(), time.monotonic()
    print(f"Seed {options.seed}, in {folder}, which is kept if the run fails.", flush=True)
    with open_driver(folder, options.seed) as driver:
        if options.soak:
            soak(driver, options.soak)
        else:
            for fault in islice(driver.deal(FAULTS), options.faults):
                driver.play(fault)
    shutil.rmtree(folder)

    print_counts("Faults", driver.faults)
    print_counts("Load that was completed", driver.completed)
    print_counts("Load that a fault cut short", driver.disturbed)
    print_counts("Checks that passed", driver.checks)
    deaths = sum(driver.faults[fault.name] for fault in FAULTS if fault.kills_daemon)
    took = time.monotonic() - began
    print(
        f"\nPassed in {took:.0f} s: {driver.faults.total()} faults, {deaths} fatal to the daemon."
    )


def print_counts(title, counts):
    print(f"\n{title}: {counts.total()}")
    for name, count in sorted(counts.items()):
        print(f"{count:>7}  {name.replace('_', ' ')}")


if __name__ == "__main__":
    main()
