"""A server is a name and a version for an artifact. The records, and their store operations."""

from enum import StrEnum
from sqlite3 import Connection, IntegrityError, Row

from attrs import asdict, fields_dict, frozen

from ..errors import ServerInUse
from ..rows import insert
from .platform import Platform

LOCAL = "local"


class Origin(StrEnum):
    HUB = "hub"
    BUILTIN = "builtin"
    IMPORT = "import"
    BUILD = "build"


class ServerState(StrEnum):
    AVAILABLE = "available"
    RETIRED = "retired"
    BROKEN = "broken"


@frozen
class Source:
    kind: Origin
    name: str
    version: str
    registry: str = LOCAL
    namespace: str = LOCAL
    version_digest: str | None = None
    artifact_id: str | None = None
    family: str | None = None
    bundle_id: str | None = None
    builtin_key: str | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        """There is at most one server for each."""
        if self.kind is Origin.BUILTIN:
            return self.kind, self.family, self.builtin_key
        return self.kind, self.registry, self.namespace, self.name, self.version

    def __str__(self) -> str:
        namespace = f"{self.namespace}/" if self.kind is Origin.HUB else ""
        return f"{namespace}{self.name}:{self.version}"


@frozen
class Server:
    id: str
    alias: str
    source: Source
    digest: str
    size: int
    platform: Platform
    created_at: float
    verified_at: float
    retired: bool = False

    @property
    def protected(self) -> bool:
        return self.source.kind is Origin.BUILTIN


def load(db: Connection) -> list[Server]:
    return [_server(row) for row in db.execute("SELECT * FROM servers ORDER BY rowid")]


def save(db: Connection, server: Server) -> None:
    row = asdict(server)
    insert(db, "servers", {**row.pop("source"), **row.pop("platform"), **row}, update=True)


def delete(db: Connection, server: Server) -> None:
    try:
        db.execute("DELETE FROM servers WHERE id = ?", (server.id,))
    except IntegrityError:
        users = db.execute("SELECT id FROM tools WHERE server_id = ? LIMIT 10", (server.id,))
        raise ServerInUse(
            f"{server.source} is in use; first delete {', '.join(id for [id] in users)}"
        ) from None


def _server(row: Row) -> Server:
    columns = {**row, "kind": Origin(row["kind"]), "retired": bool(row["retired"])}
    source = Source(**{name: columns.pop(name) for name in fields_dict(Source)})
    platform = Platform(**{name: columns.pop(name) for name in fields_dict(Platform)})
    return Server(source=source, platform=platform, **columns)
