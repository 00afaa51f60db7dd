"""Artifacts from and to the user's own folders."""

import re
import secrets
from pathlib import Path

from ..errors import ServerUnavailable
from ..files import explaining_errors
from .catalog import Catalog
from .servers import Origin, Server, Source
from .staged import read_chunks, stage_copy, sync


async def import_file(catalog: Catalog, path: Path) -> Server:
    async with catalog.staging.folder() as folder:
        staged = await catalog.staging.in_thread(lambda: stage_copy(path, folder / "import"))
        manifest = staged.manifest
        catalog.platform.check(manifest)
        return await catalog.register(Source(Origin.IMPORT, manifest.name, manifest.tag), staged)


async def export(catalog: Catalog, server: Server, folder: Path) -> Path:
    """The file appears whole or not at all, and replaces one of the same name."""
    artifact, source, host = catalog.file(server.digest), server.source, catalog.platform
    name = "-".join([source.namespace, source.name, source.version, host.os, host.arch])
    destination = folder / (re.sub(r"[/\\%]", lambda found: f"%{ord(found[0]):02X}", name) + ".ots")
    draft = folder / f".roost-{secrets.token_hex(6)}.part"

    def copy() -> None:
        if not artifact.exists():
            raise ServerUnavailable(f"the artifact of {source} is missing")
        with explaining_errors(f"write {destination}"):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("xb") as file:
                    file.writelines(read_chunks(artifact))
                sync(draft)
                draft.replace(destination)
            finally:
                draft.unlink(missing_ok=True)

    await catalog.staging.in_thread(copy)
    return destination
