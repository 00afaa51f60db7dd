"""Which sessions have a feed in memory."""

from collections import OrderedDict
from functools import partial
from weakref import WeakValueDictionary

from ...state.records import SessionRecord
from ...state.store import Store
from ..generation import Feed
from ..generation.events import Deleted

FEEDS_KEPT = 32
"""The latest to be used, so that a reader who has dropped can resume."""

_Key = tuple[str, float]
"""A lease can make a new session under the id of one that has been deleted."""


class Feeds:
    """Beyond the latest few, a feed lasts for as long as a prompt or a reader has it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._all = WeakValueDictionary[_Key, Feed]()
        self._latest = OrderedDict[_Key, Feed]()

    def of(self, record: SessionRecord) -> Feed:
        key = record.id, record.created_at
        feed = self._all.get(key) or Feed(self._store, record, partial(self._keep, key))
        self._all[key] = feed
        self._keep(key)
        return feed

    def delete(self, session_id: str) -> None:
        for key, feed in list(self._all.items()):
            if key[0] == session_id:
                feed.journal.append(Deleted())
                self._close(key, feed)

    def close(self) -> None:
        for key, feed in list(self._all.items()):
            self._close(key, feed)

    def _keep(self, key: _Key) -> None:
        if feed := self._all.get(key):
            self._latest[key] = feed
            self._latest.move_to_end(key)
        if len(self._latest) > FEEDS_KEPT:
            self._latest.popitem(last=False)

    def _close(self, key: _Key, feed: Feed) -> None:
        feed.journal.close()
        del self._all[key]
        self._latest.pop(key, None)
