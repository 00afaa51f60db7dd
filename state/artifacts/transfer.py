"""Artifacts from and to the user's own folders."""

import re
import secrets
from contextlib import suppress
from pathlib import Path

from ..errors import ArtifactLost, DiskFull
from ..files import explaining_errors, sync
from .catalog import Catalog
from .platform import Platform
from .servers import Origin, Server, Source
from .staged import copy_file, digest_of, stage_copy

_LONGEST_STEM = 251


async def import_file(catalog: Catalog, path: Path) -> Server:
    async with catalog.staging.folder() as folder:
        staged = await catalog.staging.in_thread(lambda: stage_copy(path, folder / "import"))
        manifest = staged.manifest
        catalog.platform.check(manifest)
        return await catalog.register(Source(Origin.IMPORT, manifest.name, manifest.tag), staged)


async def export(catalog: Catalog, server: Server, folder: Path) -> Path:
    """The file appears whole or not at all, and replaces one of the same name."""
    staging, artifact = catalog.staging, catalog.file(server.digest)
    destination = folder / _file_name(server, catalog.platform)
    draft = folder / f".roost-{secrets.token_hex(6)}.part"

    def copy() -> None:
        with explaining_errors(f"write {destination}"):
            if not artifact.exists():
                raise ArtifactLost(server.source)
            with suppress(FileExistsError):  # If it is no folder, the next error says so.
                folder.mkdir(parents=True)
            copy_file(artifact, draft)
            if digest_of(draft) != server.digest:
                raise ArtifactLost(server.source)
            sync(draft)
            draft.replace(destination)

    with suppress(DiskFull):  # Exporting may be how the user means to make room.
        await staging.store.write(staging.note_leftovers, [draft])
    try:
        await staging.in_thread(copy)
    finally:
        await staging.remove_leftovers([draft])
    return destination


def _file_name(server: Server, host: Platform) -> str:
    source = server.source
    name = "-".join([source.namespace, source.name, source.version, host.os, host.arch])
    name = re.sub(r"[/\\%]", lambda found: f"%{ord(found[0]):02X}", name)
    if len(name.encode()) > _LONGEST_STEM:
        name = f"{name.encode()[:200].decode(errors='ignore')}-{server.digest[-12:]}"
    return f"{name}.ots"
