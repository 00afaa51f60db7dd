"""The version, and API keys."""

from typing import Annotated, Any

from attrs import frozen
from quart import Blueprint

from ...client import models
from ...state.api_keys import ApiKey
from ...state.strict import Foreign, at_most, unstructure
from ..access import allow
from ..inputs import read_json
from .gate import Gate
from .views import moment

# That of the API, which is what clients compare.
_VERSION = models.Version(
    "OpenTool Daemon",
    "0.5.0",
    api_version=2,
    capabilities=[
        "artifactRegistryV2",
        "builtinReconcileV1",
        "pullSseV1",
        "startToolTerminalV1",
        "toolEventsV1",
        "toolMaterializationV1",
    ],
)


@frozen
class _NewKey(Foreign):
    name: Annotated[str, at_most(200)] = ""


def manage_routes(gate: Gate) -> Blueprint:
    routes = Blueprint("manage", __name__)

    @routes.get("/version")
    @allow(gate.own_user)
    async def version() -> Any:
        return unstructure(_VERSION)

    @routes.post("/apiKey")
    @allow(gate.sudo)
    async def create_key() -> Any:
        name = (await read_json(_NewKey)).name.strip()
        return _json(await gate.api_keys.create(name or "api-key"))

    @routes.get("/apiKeys")
    @allow(gate.sudo)
    async def list_keys() -> Any:
        return [_json(key) for key in gate.api_keys]

    @routes.delete("/apiKey/<key>")
    @allow(gate.sudo)
    async def delete_key(key: str) -> Any:
        await gate.api_keys.delete(key)
        return {"apiKey": key}

    return routes


def _json(key: ApiKey) -> Any:
    return unstructure(models.ApiKey(key.name, key.key, moment(key.created_at)))
