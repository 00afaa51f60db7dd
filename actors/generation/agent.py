"""The agent loop: ask the model, run the calls that it makes, and ask again."""

import trio
from attrs import evolve

from ...state.records import AssistantMessage, Message, StopReason, ToolCall, Usage
from ...supervisor import open_helpers, open_supervisor
from ..errors import ProviderError, RequestRefused
from . import provider
from .context import Context, estimate_tokens
from .openai_request import request_body
from .openai_stream import Completion
from .progress import Phase, Progress
from .prompt import Engine, Prompt
from .toolbox import Toolbox
from .transcript import Transcript

DRAFT_INTERVAL = 1.0
"""Seconds of streamed text that killing the daemon can lose."""
_ERROR_LENGTH = 1000


class Agent:
    def __init__(
        self, prompt: Prompt, engine: Engine, transcript: Transcript, progress: Progress
    ) -> None:
        self._engine = engine
        self._transcript = transcript
        self._progress = progress
        self._model = engine.models.resolve_for(transcript.record, prompt.model)
        self._max_turns = prompt.max_turns or engine.config.max_turns
        self._toolbox = Toolbox(engine.autonomy_for(prompt), engine.runtime, progress.touch)
        self._context = Context([])
        self._streamed: list[str] = []
        self._unsaved: Message | None = None

    async def work(self) -> StopReason:
        """However this ends, the model connection is closed and every command's tree is gone."""
        self._context = Context(await self._transcript.history())
        async with open_supervisor() as commands:
            for _ in range(self._max_turns):
                self._progress.advance(Phase.WAITING)
                completion = await self._ask_model()
                self._unsaved = self._take_reply(completion.calls, completion.usage)
                if not completion.calls:
                    return StopReason.MAX_TOKENS if completion.truncated else StopReason.COMPLETED
                await self._save()
                for call in completion.calls:
                    self._progress.advance(Phase.TOOL)
                    self._unsaved = await self._toolbox.call(call, commands)
                    await self._save()
        # Rho's clients know no stop reason, and would take the text so far for a whole answer.
        self._progress.text.append(f"\n\n[Stopped at the turn limit of {self._max_turns}.]")
        return StopReason.MAX_TURNS

    def last_step(self) -> Message | None:
        """What `work` had not stored when it ended. A call that was still arriving is dropped."""
        return self._take_reply() if self._streamed else self._unsaved or self._toolbox.unfinished()

    async def _save(self) -> None:
        assert self._unsaved
        await self._transcript.add_step(self._unsaved)
        self._context.add(self._unsaved)
        self._unsaved = None

    async def _ask_model(self) -> Completion:
        if window := self._model.config.context_window:
            self._context.fit(window)
        async with open_helpers() as helpers:
            helpers.start_soon(self._keep_drafts)
            try:
                return await self._complete()
            except ProviderError as error:
                raise self._explain(error) from None

    async def _complete(self) -> Completion:
        while True:
            messages, functions = self._context.messages, self._toolbox.functions
            body = request_body(self._model, self._system_prompt(), messages, functions)
            try:
                return await provider.complete(self._engine.http, self._model, body, self._on_event)
            except RequestRefused as refusal:
                if self._streamed or not self._context.shed(too_long=refusal.too_long):
                    raise

    def _explain(self, error: ProviderError) -> ProviderError:
        """One short line. It is redacted because providers quote a key that they refuse."""
        said = self._engine.runtime.redact(str(error))[:_ERROR_LENGTH]
        return ProviderError(" ".join([self._model.full_name, *said.split()]))

    def _on_event(self, text: str) -> None:
        self._progress.advance(Phase.STREAMING)
        if text:
            self._streamed.append(text)
            self._progress.text.append(text)

    async def _keep_drafts(self) -> None:
        saved = 0
        while True:
            await trio.sleep(DRAFT_INTERVAL)
            if pieces := self._streamed[saved:]:
                saved += len(pieces)
                await self._transcript.extend_draft("".join(pieces))

    def _take_reply(
        self, calls: tuple[ToolCall, ...] = (), usage: Usage | None = None
    ) -> AssistantMessage:
        reply = AssistantMessage("".join(self._streamed), calls, self._model.full_name)
        self._streamed.clear()
        usage = usage or Usage(self._context.tokens, estimate_tokens(reply))
        return evolve(reply, usage=usage)

    def _system_prompt(self) -> str:
        lines = ["You are a capable assistant. Be direct and accurate."]
        if self._toolbox.functions:
            lines.append(
                f"Your tools run on the user's machine, in {self._engine.runtime.workspace}."
            )
        if self._context.shortened:
            lines.append("Earlier parts of this conversation are left out.")
        return " ".join(lines)
