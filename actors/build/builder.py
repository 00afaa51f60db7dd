"""Run an Opentoolfile's steps, pack what they made, and register it."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import trio
from attrs import evolve, frozen
from trio.from_thread import check_cancelled

from ...state.artifacts.catalog import Catalog
from ...state.artifacts.servers import Origin, Server, Source
from ...state.artifacts.staged import Staged, stage
from ...state.artifacts.writer import Packer
from ...state.errors import BadArchive, Malformed
from ...state.files import read_interpreter
from ...supervisor import SpawnFailed
from ...supervisor.process import describe_exit
from ..errors import BadOpentoolfile, BuildFailed
from ..jobs import Jobs, JobStatus, Listener
from ..redaction import OutputDecoder
from ..runtime import Runtime
from .opentoolfile import Step
from .plan import Plan, make_plan

_GRACE = 1.0
_PREPARING = "preparing"
_SHOWN = 200


@frozen
class BuildOutput:
    """A step begins with its script and no output. Its output follows with no script."""

    script: str = ""
    output: str = ""

    def applied_to(self, status: JobStatus) -> JobStatus:
        if self.script:  # The step before it, if there was one, is done.
            done = status.done + (status.stage != _PREPARING)
            return evolve(status, stage=f"RUN {self.script}"[:_SHOWN], done=done, detail="")
        lines = self.output[-_SHOWN:].strip().splitlines()
        return evolve(status, detail=lines[-1]) if lines else status


_Emit = Callable[[BuildOutput], None]


class Builder:
    def __init__(self, runtime: Runtime, catalog: Catalog, jobs: Jobs, timeout: float) -> None:
        self._runtime = runtime
        self._catalog = catalog
        self._jobs = jobs
        self.timeout = timeout
        self._turns = WeakValueDictionary[Path, trio.Lock]()

    async def plan(self, path: Path, name: str, tag: str) -> Plan:
        environ = self._runtime.spawner.environment
        plan = partial(make_plan, path, name, tag, self._catalog.platform, environ)
        return await trio.to_thread.run_sync(plan)

    async def build(self, plan: Plan, listener: Listener[BuildOutput]) -> Server:
        """Cancelling this cancels the build."""
        source = Source(Origin.BUILD, plan.manifest.name, plan.manifest.tag)
        work = partial(self._build, plan, source)
        status = evolve(JobStatus.new("build", source, _PREPARING), total=len(plan.steps))
        cancelled = BuildFailed("the build was cancelled")
        return await self._jobs.follow(status, work, listener, if_cancelled=cancelled)

    async def _build(self, plan: Plan, source: Source, emit: _Emit) -> Server:
        def warn(warning: str) -> None:
            emit(BuildOutput(output=f"warning: {plan.file.name}: {warning}\n"))

        for warning in plan.warnings:
            warn(warning)
        # Steps work in place, so two builds of one folder would pack each other's half-made files.
        turn = self._turns.setdefault(plan.project, trio.Lock())
        if turn.locked():
            emit(BuildOutput(output=f"waiting for another build in {plan.project}\n"))
        async with turn:
            deadline = trio.current_time() + self.timeout
            for step in plan.steps:
                if problem := await self._run(plan, step, deadline, emit):
                    raise BuildFailed(f"{plan.file}: line {step.line}: RUN {problem}")
            async with self._catalog.staging.folder() as folder:
                pack = partial(self._pack, plan, folder / "build")
                staged = await self._catalog.staging.in_thread(pack)
                if interpreter := await trio.to_thread.run_sync(_outside_interpreter, plan):
                    warn(
                        f"line {plan.lines['ENTRYPOINT']}: this script is run by {interpreter}, "
                        "and not by the packed copy; name that by its path in the workdir"
                    )
                return await self._catalog.register(source, staged)

    async def _run(self, plan: Plan, step: Step, deadline: float, emit: _Emit) -> str | None:
        """What went wrong, if anything. Nothing that the step started outlives it."""
        decoder = OutputDecoder(self._runtime.redact)

        def write(data: bytes, *, final: bool = False) -> None:
            if text := decoder.decode(data, final=final):
                emit(BuildOutput(output=text))

        emit(BuildOutput(script=self._runtime.redact(step.script)))
        try:
            async with self._runtime.spawner.open_tree(
                ["bash", "-c", "--", step.script],
                cwd=plan.project,
                env=plan.env,
                on_output=write,
                grace=_GRACE,
            ) as tree:
                with trio.move_on_at(deadline):
                    status = await tree.wait()
                    return describe_exit(status) if status else None
                return f"was stopped at the build_timeout of {self.timeout:g} s"
        except SpawnFailed as error:
            return f"failed: {error}"
        finally:
            write(b"", final=True)

    def _pack(self, plan: Plan, path: Path) -> Staged:
        home = Path(os.path.realpath(self._catalog.staging.home.path))
        manifest, project = plan.manifest, plan.project
        try:
            Packer(project, manifest.workdir(), home, check_cancelled).pack(manifest, path)
            manifest.check_entrypoint(lambda name: (project / name).is_file())
        except (BadArchive, Malformed) as error:
            line = plan.lines["WORKDIR" if isinstance(error, BadArchive) else "ENTRYPOINT"]
            raise BadOpentoolfile(f"{plan.file}: line {line}: {error}") from None
        return stage(path)


def _outside_interpreter(plan: Plan) -> str | None:
    """The scripts of a Python venv name its interpreter by an absolute path."""
    manifest = plan.manifest
    program, *_ = manifest.variables({}).words(manifest.run.entrypoint)
    with suppress(OSError):
        [interpreter, *_] = read_interpreter(plan.project / manifest.workdir() / program) or [""]
        if Path(interpreter).is_relative_to(plan.project):
            return interpreter
    return None
