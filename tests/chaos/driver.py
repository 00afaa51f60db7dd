"""A round: the load begins, a fault strikes in the midst of it, it ends, and all is checked."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from random import Random

from tests.support.opentool import succeeded
from tests.support.waiting import DEADLINE, until

from .chats import Chatter
from .checks import CHECKS, output_is_clean
from .faults import EVERYONE
from .processes import describe
from .rig import TOOLS, BrokenPromise, open_rig, promise

_LATEST_STRIKE = 0.15
_STRIKES_IN_A_ROW = 3
_ROW_ENDS_AFTER = 35
"""Seconds, which is a little more than a child must run for its restarts to be forgiven."""


class Driver:
    def __init__(self, rig, seed):
        self.rig = rig
        self.faults, self.completed, self.disturbed, self.checks = (Counter() for _ in range(4))
        self._random = Random(seed)
        kinds = Chatter, Chatter, *EVERYONE
        self._clients = [kind(rig, self._fork_random()) for kind in kinds]
        self._rows = {}

    def deal(self, faults):
        """For ever, from one shuffled deck after another, so that even a short run has them all."""
        deck = [fault for fault in faults for _ in range(fault.share)]
        while True:
            yield from filter(self._is_within_budget, self._random.sample(deck, len(deck)))

    def play(self, fault):
        self.faults[fault.name] += 1
        try:
            recover = self._strike_under_load(fault)
            recover()
            self._settle()
            self._check(fault)
            self._remove_unacknowledged()
        except Exception as failure:
            failure.add_note(f"In round {self.faults.total()}: {fault.name}")
            raise

    def rest(self):
        for client in self._clients:
            client.rest()

    def finish(self):
        self.rest()
        self.rig.daemon.stop()
        promise(not (left := self.rig.processes.pids()), f"outlived the daemon: {describe(left)}")
        output_is_clean(self.rig)

    def close(self):
        for client in self._clients:
            client.close()

    def _fork_random(self):
        """So that what one thread draws, and how often, changes nothing for another."""
        return Random(self._random.getrandbits(64))

    def _is_within_budget(self, fault):
        if fault.kills_daemon:
            self._rows.clear()
        strikes, latest = self._rows.get(fault, (0, 0))
        if not fault.has_budget or time.monotonic() - latest > _ROW_ENDS_AFTER:
            strikes = 0
        if strikes < _STRIKES_IN_A_ROW:
            self._rows[fault] = strikes + 1, time.monotonic()
        return strikes < _STRIKES_IN_A_ROW

    def _strike_under_load(self, fault):
        random, striking, struck = self._fork_random(), threading.Event(), threading.Event()
        clients = [c for c in self._clients if random.random() < 0.5 or type(c) in fault.disturbs]

        def work(client):
            outcomes = []
            while not struck.is_set():
                activity, began = client.choose_activity(), time.monotonic()
                try:
                    activity()
                except Exception as error:
                    has_hung = time.monotonic() - began >= DEADLINE
                    is_excused = striking.is_set() and type(client) in fault.disturbs
                    if isinstance(error, BrokenPromise) or has_hung or not is_excused:
                        raise
                    return [*outcomes, (self.disturbed, activity.__name__)]
                outcomes.append((self.completed, activity.__name__))
            return outcomes

        with ThreadPoolExecutor(len(self._clients)) as threads:
            working = [threads.submit(work, client) for client in clients]
            try:
                time.sleep(random.uniform(0, _LATEST_STRIKE))
                striking.set()
                recover = fault.strike(self.rig, random)
            finally:
                struck.set()
                for counter, name in (outcome for each in working for outcome in each.result()):
                    counter[name] += 1
        return recover

    def _settle(self):
        rig = self.rig
        until(self._has_settled)
        for client in self._clients:
            client.mend()
        until(lambda: all(each["state"] == "idle" for each in rig.agents()))
        until(lambda: all(each["state"] != "running" for each in rig.daemon.get("/v1/jobs")))
        until(self._has_settled)
        until(lambda: not rig.model.open_requests())

    def _has_settled(self):
        at_rest = {"running", "stopped", "failed"}
        return self.rig.ask_saboteur("have all settled") and all(
            status["state"] in at_rest for status in self.rig.tools().values()
        )

    def _check(self, fault):
        for check in CHECKS:
            check(self.rig)
            self.checks[check.__name__] += 1
        output_is_clean(self.rig, fault.warning)
        self.checks[output_is_clean.__name__] += 1

    def _remove_unacknowledged(self):
        """What requests that got no answer have made, which would otherwise pile up."""
        daemon, kept = self.rig.daemon, self.rig.ledger.kept
        for id in {each["session_id"] for each in self.rig.agents()} - kept["session"]:
            daemon.http.delete(f"/v1/sessions/{id}").raise_for_status()
        for id in self.rig.tools().keys() - TOOLS.keys() - kept["tool"]:
            if "@" not in id:  # A session's copy goes with it.
                succeeded(daemon.http.delete(f"/v1/tools/{id}"))
        if not kept["tool"]:
            for id in {each["id"] for each in daemon.opentool.get("/servers/list")} - kept[
                "server"
            ]:
                succeeded(daemon.opentool.http.delete(f"/servers/{id}"))


@contextmanager
def open_driver(folder, seed):
    with open_rig(folder) as rig, closing(Driver(rig, seed)) as driver:
        yield driver
        driver.finish()
