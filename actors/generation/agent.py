"""The agent loop: ask the model, run the calls that it makes, and ask again."""

import logging
from functools import partial

import trio
from attrs import evolve

from ...state.autonomy import Autonomy
from ...state.records import AssistantMessage, Message, StopReason
from ...supervisor import Supervisor, open_supervisor
from ..builtin.background import Background
from ..builtin.errand import Bench
from ..errors import ProviderError, RequestRefused
from ..excerpt import storable
from ..gateway import FOR_MODELS, Patron
from ..model import BYTES_PER_TOKEN, Request, open_server
from ..workspace.sandbox import Sandbox
from ..workspace.workspace import Workspace
from .asker import Asker
from .budget import Budget
from .concessions import concede
from .context import Context
from .engine import Engine
from .instructions import read_notes, system_prompt
from .permissions import Permissions
from .pooled import PooledFunctions
from .progress import Phase, Progress
from .prompt import Prompt, Setup
from .toolbox import Toolbox
from .transcript import Transcript

logger = logging.getLogger(__name__)

_ERROR_LENGTH = 1000


class Agent:
    def __init__(
        self,
        prompt: Prompt,
        setup: Setup,
        engine: Engine,
        transcript: Transcript,
        progress: Progress,
        background: Background,
    ) -> None:
        self.budget = Budget(setup, engine.config, engine.ledger)
        self._prompt = prompt
        self._setup = setup
        self._engine = engine
        self._transcript = transcript
        self._progress = progress
        self._background = background
        self._asker: Asker | None = None
        self._toolbox: Toolbox | None = None
        self._unsaved: AssistantMessage | None = None
        self._patron = Patron(engine.tools, transcript.record.id, FOR_MODELS)
        self._system = ""
        self._frame: Request | None = None
        """The latest request, without its messages."""

    async def work(self) -> StopReason:
        """However this ends, the model connection is closed and every command's tree is gone."""
        engine, setup = self._engine, self._setup
        self._progress.advance(Phase.LOADING if setup.model.config.command else Phase.WAITING)
        try:
            async with open_server(setup.model, engine.tools) as server, open_supervisor() as owner:
                self._progress.advance(Phase.WAITING)
                asker = self._asker = Asker(
                    engine,
                    setup,
                    server,
                    self.budget,
                    self._transcript,
                    self._progress,
                    detached=self._prompt.detached,
                )
                return await self._converse(asker, *await self._equip(asker, owner))
        except ProviderError as error:
            raise self._explain(error) from None
        finally:
            self._patron.leave()

    def last_step(self) -> list[Message]:
        """What `work` had not stored when it ended."""
        arriving = self._asker and self._asker.reply
        if reply := self._unsaved or (arriving and arriving.so_far()):
            return [reply]
        return [*self._toolbox.unsaved()] if self._toolbox else []

    async def _converse(self, asker: Asker, toolbox: Toolbox, context: Context) -> StopReason:
        while True:
            self.budget.check_turn(self._transcript.turns)
            reply = self._unsaved = await self._next_reply(asker, toolbox, context)
            if not reply.calls:
                is_cut_off = asker.reply and asker.reply.truncated
                return StopReason.MAX_TOKENS if is_cut_off else StopReason.COMPLETED
            await self._transcript.add_step(reply)
            self._unsaved = asker.reply = None
            self._progress.advance(Phase.TOOL)
            results = await toolbox.run(reply.calls)
            context.add(reply, *results)
            self.budget.note_calls(reply.calls, results)

    async def _next_reply(
        self, asker: Asker, toolbox: Toolbox, context: Context
    ) -> AssistantMessage:
        try:
            while True:
                frame = await self._next_frame(asker, toolbox, context)
                await self._make_room(asker, context)
                try:
                    reply = await asker.ask(evolve(frame, messages=context.messages))
                except RequestRefused as refusal:
                    has_text = bool(asker.reply and asker.reply.pieces)
                    if has_text or not concede(refusal, toolbox, context):
                        context.give_up(refusal.objection, in_mid_reply=has_text)
                        raise
                    self._warn("asking again with less", refusal)
                else:
                    context.confirm()
                    return reply
        finally:
            self._transcript.note_view(context.settled)

    async def _next_frame(self, asker: Asker, toolbox: Toolbox, context: Context) -> Request:
        functions, instructions = await toolbox.offer()
        frame = Request("\n\n".join([self._system, *instructions]), [], functions)
        if frame != self._frame:
            self._frame = frame
            context.allow(max(asker.request_limit - frame.tokens, asker.request_limit // 4))
        return frame

    async def _make_room(self, asker: Asker, context: Context) -> None:
        if (fold := context.fit()) is None:
            return
        self._progress.advance(Phase.SUMMARISING)
        summary = None
        try:
            summary = (await asker.ask_quietly(fold.request(), 4 * fold.size)).strip()
        except ProviderError as error:
            self._warn("no summary", error)
        context.summarise(fold, summary)
        self._transcript.note_view(context.settled)
        await self._transcript.save_notes()

    async def _equip(self, asker: Asker, commands: Supervisor) -> tuple[Toolbox, Context]:
        engine, setup, session_id = self._engine, self._setup, self._transcript.record.id
        given = self._prompt.instructions
        context, rulings = await self._transcript.recall(
            partial(Context, setup.model.full_name), afresh=bool(given)
        )
        workspace, notes = await self._open_workspace(asker.window // 8 * BYTES_PER_TOKEN)
        approvals = engine.approvals if self._prompt.approvals else None
        permissions = Permissions(
            session_id, setup.autonomy, rulings, approvals, self._progress, self._transcript.feed
        )
        bench = Bench(
            session_id,
            self._prompt.fence,
            engine.runtime,
            workspace,
            Sandbox(engine.bubblewrap, workspace, engine.workspaces.scratch_of(session_id)),
            commands,
            self._background,
            self._progress.touch,
        )
        pooled = None if given else await self._pooled(asker, permissions, context)
        self._toolbox = Toolbox(bench, permissions, self._transcript, pooled)
        self._system = given or system_prompt(setup.persona, workspace, permissions, notes)
        return self._toolbox, context

    async def _pooled(
        self, asker: Asker, permissions: Permissions, context: Context
    ) -> PooledFunctions:
        room = asker.request_limit // 3
        pooled = PooledFunctions(self._patron, permissions, self._setup.model, room)
        await pooled.learn()
        pooled.promote(context.functions_called())
        return pooled

    async def _open_workspace(self, notes_size: int) -> tuple[Workspace, str | None]:
        confined = self._setup.autonomy is not Autonomy.YOLO
        workspace = await self._engine.workspaces.open(self._setup.workspace, confined=confined)
        if self._prompt.instructions:
            return workspace, None
        read = partial(read_notes, workspace, notes_size, self._engine.runtime.redact)
        return workspace, await trio.to_thread.run_sync(read, abandon_on_cancel=True)

    def _warn(self, what: str, error: ProviderError) -> None:
        logger.warning("session %s: %s: %s", self._transcript.record.id, what, self._explain(error))

    def _explain(self, error: ProviderError) -> ProviderError:
        """One short line. It is redacted because providers quote a key that they refuse."""
        said = storable(self._engine.runtime.redact(str(error))[:_ERROR_LENGTH])
        return ProviderError(" ".join([self._setup.model.full_name, *said.split()]))
