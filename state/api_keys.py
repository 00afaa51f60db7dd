"""The keys that OpenTool's clients are given. They are kept whole, since the API lists them."""

import secrets
import time
from collections.abc import Iterator
from sqlite3 import Connection

from attrs import asdict, field, frozen

from .errors import LimitReached, UnknownApiKey
from .rows import insert
from .store import Store
from .tokens import is_among

MAX_KEYS = 1000


@frozen
class ApiKey:
    key: str = field(repr=False)
    name: str
    created_at: float


class ApiKeys:
    def __init__(self, store: Store, stored: list[ApiKey]) -> None:
        self._store = store
        self._keys = {each.key: each for each in stored}

    @classmethod
    async def load(cls, store: Store) -> "ApiKeys":
        def query(db: Connection) -> list[ApiKey]:
            return [ApiKey(**row) for row in db.execute("SELECT * FROM api_keys ORDER BY rowid")]

        return cls(store, await store.read(query))

    def __iter__(self) -> Iterator[ApiKey]:
        return iter(self._keys.values())

    def accepts(self, presented: str) -> bool:
        return is_among(presented, self._keys)

    async def create(self, name: str) -> ApiKey:
        if len(self._keys) >= MAX_KEYS:
            raise LimitReached(f"there are already {MAX_KEYS:,} API keys, which is the limit")
        created = ApiKey(secrets.token_hex(32), name, time.time())
        await self._store.write(insert, "api_keys", asdict(created))
        self._keys[created.key] = created
        return created

    async def delete(self, key: str) -> None:
        if not self.accepts(key):
            raise UnknownApiKey("there is no such API key")
        await self._store.write(lambda db: db.execute("DELETE FROM api_keys WHERE key = ?", (key,)))
        self._keys.pop(key, None)
