"""Build and pull, as streams. Hanging up cancels."""

from typing import Literal

from attrs import evolve, frozen
from quart import Blueprint, Response

from ...actors.build import Builder, BuildOutput
from ...actors.pull import Puller, PullStage, Reference
from ...client import models
from ...state.artifacts.manifest import LATEST, Label
from ...state.strict import Foreign, unstructure
from ...supervisor import Batch
from ..access import allow
from ..app import break_off_response
from ..inputs import read_json, read_query
from ..sse import Send
from .failures import Failure
from .gate import Gate
from .inputs import PathText, to_path
from .streams import event, held_back, stream
from .views import Views

_SKIPPED = BuildOutput(output="\n[some output was skipped, because it was read too slowly]\n")


@frozen
class _BuildQuery(Foreign):
    opentoolfile: PathText
    name: Label
    tag: Label = LATEST


@frozen
class _PullBody(Foreign):
    namespace: str
    name: str
    version: str
    registry: str = ""
    client: Literal["desktop", "embedded", "server", "cli", "unknown"] = "unknown"


def job_routes(gate: Gate, views: Views, builder: Builder, puller: Puller) -> Blueprint:
    routes = Blueprint("jobs", __name__, url_prefix="/servers")

    @routes.post("/build")
    @allow(gate.own_user)
    async def build() -> Response:
        query = read_query(_BuildQuery)
        name, tag = query.name.strip(), query.tag.strip()
        plan = await builder.plan(to_path(query.opentoolfile), name, tag)

        async def produce(send: Send) -> None:
            async def relay(batch: Batch[BuildOutput]) -> None:
                outputs = [_SKIPPED] * batch.gap + batch.entries
                await send("".join(event("data", output) for output in outputs))

            await send(event("start", {"message": f"Building {name}:{tag}"}))
            server = views.server(await builder.build(plan, relay))
            message = f"Built {name}:{tag} as {server.id}"
            await send(event("done", {"message": message, "server": unstructure(server)}))

        # With no output to show live, any failure can be the HTTP error that every client reads.
        return stream(produce, _build_error) if plan.steps else await held_back(produce)

    @routes.post("/pull")
    @allow(gate.own_user)
    async def pull() -> Response:
        body = await read_json(_PullBody)
        reference = Reference.parse(body.registry, body.namespace, body.name, body.version)

        async def produce(send: Send) -> None:
            async def relay(batch: Batch[PullStage]) -> None:
                await send("".join(event("data", _progress(stage)) for stage in batch.entries))

            await send(event("start", models.PullProgress("resolving", str(reference))))
            server = views.server(await puller.pull(reference, body.client, relay))
            await send(event("done", {"stage": "ready", "server": unstructure(server)}))

        return stream(produce, _pull_error)

    return routes


def _build_error(failure: Failure) -> str:
    # OpenTool's 0.5.0 client ignores the error event, but shows output and sees a break.
    break_off_response()
    shown = {"script": "", "output": f"error: {failure.message}\n", "repeatsError": True}
    return event("data", shown) + event("error", {"status": failure.status, **failure.json()})


def _pull_error(failure: Failure) -> str:
    if failure.status == 500:
        failure = evolve(failure, code="PULL_FAILED", retryable=True)
    return event("error", failure.json())


def _progress(stage: PullStage) -> models.PullProgress:
    done, total = stage.downloaded_bytes, stage.total_bytes
    percent = 100 * done // total if done is not None and total else None
    return models.PullProgress(stage.stage, None, done, total, percent, stage.digest)
