"""Servers: artifacts with a name and a version."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from attrs import frozen

from ..state.strict import structure, unstructure
from .connection import Connection, segment
from .models import BuildOutput, BuiltinItem, DeletedServer, PullProgress, Reconciled, Server

StrPath = str | os.PathLike[str]


@frozen
class Servers:
    _opentool: Connection

    def all(self) -> list[Server]:
        return structure(self._opentool.request("GET", "/servers/list"), list[Server])

    def build(
        self,
        opentoolfile: StrPath,
        name: str,
        tag: str | None = None,
        on_output: Callable[[BuildOutput], object] = lambda output: None,
    ) -> Server:
        """`opentoolfile` is the file or its folder. An error in `on_output` cancels it."""
        query = {"opentoolfile": _absolute(opentoolfile), "name": name, "tag": tag}
        # Slow, because a build with no RUN sends nothing until it has ended.
        with closing(
            self._opentool.events("POST", "/servers/build", query=query, slow=True)
        ) as events:
            for event, payload in events:
                if event == "data" and not payload.get("repeatsError"):
                    on_output(structure(payload, BuildOutput))
        return structure(payload["server"], Server)

    def pull(
        self,
        namespace: str,
        name: str,
        version: str,
        registry: str | None = None,
        on_progress: Callable[[PullProgress], object] = lambda progress: None,
    ) -> Server:
        """An error in `on_progress` cancels it."""
        body = {"namespace": namespace, "name": name, "version": version, "registry": registry}
        body["client"] = "cli"
        with closing(self._opentool.events("POST", "/servers/pull", body=body)) as events:
            for event, payload in events:
                if event != "done":
                    on_progress(structure(payload, PullProgress))
        return structure(payload["server"], Server)

    def import_file(self, path: StrPath) -> Server:
        body = {"path": _absolute(path)}
        reply = self._opentool.request("POST", "/servers/import", body=body, slow=True)
        return structure(reply, Server)

    def export(self, id: str, folder: StrPath) -> Path:
        """Return the file that was written."""
        path, body = f"/servers/{segment(id)}/export", {"path": _absolute(folder)}
        return Path(self._opentool.request("GET", path, body=body, slow=True)["path"])

    def set_alias(self, id: str, alias: str) -> Server:
        path = f"/servers/{segment(id)}/alias"
        return structure(self._opentool.request("POST", path, query={"alias": alias}), Server)

    def delete(self, id: str) -> DeletedServer:
        return structure(self._opentool.request("DELETE", f"/servers/{segment(id)}"), DeletedServer)

    def reconcile(
        self, family: str, bundle_id: str, items: Sequence[BuiltinItem], host_token: str
    ) -> Reconciled:
        reply = self._opentool.request(
            "PUT",
            "/servers/builtins/reconcile",
            body={"bundleFamily": family, "bundleId": bundle_id, "items": unstructure([*items])},
            headers={"x-opentool-host-token": host_token},
            slow=True,
        )
        return structure(reply, Reconciled)


def _absolute(path: StrPath) -> str:
    """The daemon's working directory is not ours."""
    return str(Path(os.path.expanduser(path)).absolute())
