"""The objects of the OpenTool Daemon API. The daemon writes these, and the client reads them."""

from datetime import datetime

from attrs import Factory, field, frozen

from ..state.strict import Foreign


@frozen
class Version(Foreign):
    name: str
    version: str
    api_version: int
    capabilities: list[str]


@frozen
class ApiKey(Foreign):
    name: str
    api_key: str = field(repr=False)
    created_at: datetime


@frozen
class Platform(Foreign):
    os: str
    arch: str
    abi: str


@frozen(kw_only=True)
class Source(Foreign):
    kind: str
    """hub, builtin, import or build."""
    registry: str
    namespace: str
    name: str
    version: str
    version_digest: str | None = None
    artifact_id: str | None = None
    artifact_digest: str
    artifact_media_type: str
    builtin_bundle_family: str | None = None
    builtin_bundle_id: str | None = None
    builtin_key: str | None = None


@frozen
class Artifact(Foreign):
    digest: str
    size: int
    media_type: str
    platform: Platform
    verified_at: datetime
    reference_count: int


@frozen
class Policy(Foreign):
    protected: bool
    managed_by: str


@frozen
class Capabilities(Foreign):
    can_run: bool
    can_remove: bool


@frozen(kw_only=True)
class Server(Foreign):
    schema_version: int = 2
    id: str
    alias: str
    registry: str
    namespace: str
    name: str
    version: str
    source: Source
    platform: Platform
    size: int
    created_at: datetime
    artifact: Artifact
    policy: Policy
    capabilities: Capabilities
    state: str
    """available, retired or broken."""


@frozen
class DeletedServer(Foreign):
    id: str
    server_id: str
    artifact_removed: bool


@frozen
class BuildOutput(Foreign):
    """A RUN begins with its script and no output. Its output follows with no script."""

    script: str
    output: str


@frozen
class PullProgress(Foreign):
    stage: str
    """resolving, downloading, verifying or registering."""
    ref: str | None = None
    downloaded_bytes: int | None = None
    total_bytes: int | None = None
    percent: int | None = None
    digest: str | None = None


@frozen
class BuiltinItem(Foreign):
    key: str
    path: str
    expected_digest: str
    expected_size: int


@frozen
class BuiltinSource(Foreign):
    kind: str
    builtin_key: str
    bundle_id: str


@frozen
class BuiltinServer(Foreign):
    id: str
    alias: str
    namespace: str
    name: str
    version: str
    artifact_digest: str
    state: str
    source: BuiltinSource


@frozen
class Reconciled(Foreign):
    bundle_family: str
    bundle_id: str
    created: list[str]
    reused: list[str]
    retired: list[str]
    servers: list[BuiltinServer]
    failed: list[str] = Factory(list)


@frozen
class ToolServer(Foreign):
    namespace: str
    name: str
    version: str


@frozen
class Tool(Foreign):
    id: str
    alias: str
    host: str
    port: int
    status: str
    """running, starting, stopping or notRunning."""
    server_id: str | None = None
    server: ToolServer | None = None
    materialized_artifact_digest: str | None = None
    content_state: str | None = None
    api_key: str | None = field(default=None, repr=False)


@frozen
class ToolEvent(Foreign):
    type: str
    reason: str
    tool: Tool
    occurred_at: datetime
