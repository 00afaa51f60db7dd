"""What the daemon has acknowledged, and so must never lose.

A request that got no answer may or may not have taken effect. So whatever it would change is struck
out before it is sent, and entered again only once it has been answered.
"""

from collections import defaultdict
from contextlib import contextmanager


class Ledger:
    def __init__(self):
        self.kept = defaultdict(set)
        """Ids, for each of "session", "server", "tool" and "fact"."""
        self.deleted = defaultdict(set)
        self.transcripts = defaultdict(list)
        """For each session, the role and content of messages that it has, in order."""
        self.tool_states = {}

    def said(self, session_id, role, content):
        self.kept["session"].add(session_id)
        self.transcripts[session_id].append((role, content))

    @contextmanager
    def deleting(self, kind, id):
        self.kept[kind].discard(id)
        self.transcripts.pop(id, None)
        yield
        self.deleted[kind].add(id)

    @contextmanager
    def ordering(self, tool_id, state):
        self.tool_states.pop(tool_id, None)
        yield
        self.tool_states[tool_id] = state
