"""OS process trees that can be ended whole, even after their owner has been killed."""

from .environment import clean_environment
from .guardian import guard
from .marks import new_run
from .ports import TreePort
from .sweep import end_runs
from .tree import ProcessTree, Spawner, describe_exit

__all__ = [
    "ProcessTree",
    "Spawner",
    "TreePort",
    "clean_environment",
    "describe_exit",
    "end_runs",
    "guard",
    "new_run",
]
