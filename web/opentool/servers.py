"""Listing, importing, exporting, renaming, deleting and reconciling servers."""

from typing import Annotated, Any

from attrs import frozen
from quart import Blueprint

from ...client import models
from ...state.artifacts import builtins, transfer
from ...state.artifacts.manifest import Label
from ...state.artifacts.staged import Expected
from ...state.strict import Foreign, Must, unstructure
from ..access import allow
from ..inputs import read_json, read_query
from .gate import Gate
from .inputs import AliasQuery, PathText, to_path
from .views import Views

MAX_BUILTINS = 1000


@frozen
class _PathBody(Foreign):
    path: PathText


@frozen
class _Item(Foreign):
    key: Label
    path: PathText
    expected_digest: str
    expected_size: int


@frozen
class _Bundle(Foreign):
    bundle_family: Label
    bundle_id: Label
    items: Annotated[
        list[_Item],
        Must(f"at most {MAX_BUILTINS:,} long", lambda items: len(items) <= MAX_BUILTINS),
        Must("free of repeated keys", lambda items: len({i.key for i in items}) == len(items)),
    ]


def server_routes(gate: Gate, views: Views) -> Blueprint:
    routes = Blueprint("servers", __name__, url_prefix="/servers")
    catalog = views.catalog

    @routes.get("/list")
    @allow(gate.own_user)
    async def list_servers() -> Any:
        return unstructure(views.servers())

    @routes.post("/import")
    @allow(gate.own_user)
    async def import_server() -> Any:
        path = to_path((await read_json(_PathBody)).path)
        return unstructure(views.server(await transfer.import_file(catalog, path)))

    @routes.get("/<id>/export")
    @allow(gate.own_user)
    async def export(id: str) -> Any:
        folder = to_path((await read_json(_PathBody)).path)
        return {"id": id, "path": str(await transfer.export(catalog, catalog.get(id), folder))}

    @routes.post("/<id>/alias")
    @allow(gate.own_user)
    async def set_alias(id: str) -> Any:
        return unstructure(views.server(await catalog.set_alias(id, read_query(AliasQuery).alias)))

    @routes.delete("/<id>")
    @allow(gate.own_user)
    async def delete(id: str) -> Any:
        return unstructure(models.DeletedServer(id, id, await catalog.delete(id)))

    @routes.put("/builtins/reconcile")
    @allow(gate.host)
    async def reconcile() -> Any:
        bundle = await read_json(_Bundle)
        names = bundle.bundle_family, bundle.bundle_id
        wanted = {item.key: _builtin(item) for item in bundle.items}
        done = await builtins.reconcile(catalog, *names, wanted)
        servers = [views.builtin(server) for server in done.servers]
        return unstructure(
            models.Reconciled(*names, done.created, done.reused, done.retired, servers)
        )

    return routes


def _builtin(item: _Item) -> builtins.Builtin:
    expected = Expected(item.expected_digest.strip().lower(), item.expected_size)
    return builtins.Builtin(to_path(item.path), expected)
