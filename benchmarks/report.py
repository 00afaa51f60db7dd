"""The tables that a run prints, in Markdown."""

import os
import platform
from pathlib import Path

import psutil
from attrs import frozen


@frozen
class Target:
    ratio: float
    is_most: bool

    def judge(self, ratio: float) -> str:
        is_met = ratio <= self.ratio if self.is_most else ratio >= self.ratio
        return f"{'≤' if self.is_most else '≥'} {self.ratio:g}, {'met' if is_met else '**missed**'}"


def at_most(ratio: float) -> Target:
    return Target(ratio, is_most=True)


def at_least(ratio: float) -> Target:
    return Target(ratio, is_most=False)


def print_machine() -> None:
    names = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if "name" in line)
    processor = next(names, platform.machine()).rpartition(":")[2].strip()
    memory = psutil.virtual_memory().total / 2**30
    print(
        f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def print_heading(*columns: str) -> None:
    print()
    print_row(*columns)
    print("|---" * len(columns) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def begin_comparisons() -> None:
    print_heading("Measure", "Roost", "Beside", "Ratio", "Target")


def compare(
    measure: str, unit: str, ours: float, peer: str, theirs: float, target: Target | None = None
) -> None:
    ratio = ours / theirs
    beside = f"{peer}: {figure(theirs, unit)}"
    shown = f"{ratio:.2f}" if ratio >= 0.01 else f"{ratio:.3f}"
    print_row(measure, figure(ours, unit), beside, shown, target.judge(ratio) if target else "")


def figure(value: float, unit: str) -> str:
    return f"{value:,.{0 if value >= 20 else 1 if value >= 2 else 2}f} {unit}".strip()
