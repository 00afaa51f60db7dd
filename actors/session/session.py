"""The actor for one session. It exists only while the session has prompts or commands."""

from collections.abc import Awaitable, Callable
from functools import partial

import trio
from attrs import frozen

from ...state.errors import UnknownSession
from ...supervisor import Actor, Child, Reply
from ..builtin.background import Background
from ..errors import NothingToCancel, QueueFull
from ..generation import Generation, Phase

MAX_PROMPTS = 64
"""In one session at once: the one being answered and those waiting."""


@frozen
class _Submit:
    generation: Generation
    reply: Reply[None]


@frozen
class _Cancel:
    queued_too: bool
    reply: Reply[None]


@frozen
class _Delete:
    check: Callable[[], Awaitable[None]]
    erase: Callable[[], Awaitable[None]]
    reply: Reply[None]


@frozen
class _TakeOver:
    store_fence: Callable[[], Awaitable[str]]
    reply: Reply[str]


@frozen
class _WorkEnded:
    pass


_Message = _Submit | _Cancel | _Delete | _TakeOver | _WorkEnded


class Session(Actor[_Message]):
    def __init__(self, id: str, on_retire: Callable[["Session"], None]) -> None:
        super().__init__(f"session {id}", capacity=2 * MAX_PROMPTS)
        self.id = id
        self._on_retire = on_retire
        self._generations: list[Generation] = []
        self._background: Background | None = None
        self._deleting = False
        # Or a delete that has passed the old fence could erase the session of its new holder.
        self._ownership = trio.Lock()

    @property
    def active(self) -> Generation | None:
        return next(iter(self.unfinished()), None)

    @property
    def keeps_only_output(self) -> bool:
        """Of background commands that have ended."""
        return self._has_commands and not (self.active or self.background_commands)

    @property
    def background_commands(self) -> int:
        return len(self._background.running) if self._background else 0

    @property
    def _has_commands(self) -> bool:
        return self._background is not None and not self._background.is_empty

    def unfinished(self) -> list[Generation]:
        return [each for each in self._generations if each.phase is not Phase.ENDED]

    async def submit(self, generation: Generation) -> None:
        await self._mailbox.ask(partial(_Submit, generation))

    async def cancel(self, *, queued_too: bool) -> None:
        await self._mailbox.ask(partial(_Cancel, queued_too), urgent=True)

    async def delete(
        self, check: Callable[[], Awaitable[None]], erase: Callable[[], Awaitable[None]]
    ) -> None:
        """Unless `check` raises, end all its work and then `erase` it."""
        await self._mailbox.ask(partial(_Delete, check, erase), urgent=True)

    async def take_over(self, store_fence: Callable[[], Awaitable[str]]) -> str:
        return await self._mailbox.ask(partial(_TakeOver, store_fence))

    def _begin(self) -> None:
        self._background = Background(self._children, partial(self._notify, _WorkEnded()))

    def _handle(self, message: _Message) -> None:
        background = self._background
        assert background
        self._generations = self.unfinished()
        match message:
            case _Submit(reply=reply) if self._deleting:
                reply.fail(UnknownSession(self.id))
            case _Submit(reply=reply) if len(self._generations) >= MAX_PROMPTS:
                reply.fail(QueueFull(f"{self.name} is at its limit of {MAX_PROMPTS} prompts"))
            case _Submit(generation, reply):
                self._generations.append(generation)
                on_end = partial(self._notify, _WorkEnded())
                self._children.run_soon("generation", partial(generation.run, background, on_end))
                reply.send(None)
            case _Cancel(reply=reply) if not (self._generations or background.running):
                reply.fail(NothingToCancel(self.id))
            case _Cancel(queued_too, reply):
                cancelled = self._cancel(self._generations if queued_too else self._generations[:1])
                wait = partial(_wait_ended, *cancelled, *background.cancel())
                self._answer_later(reply, wait, then=_WorkEnded())
            case _Delete(check, erase, reply):
                delete = partial(self._delete, check, erase, background)
                self._answer_later(reply, delete, then=_WorkEnded())
            case _TakeOver(store_fence, reply):
                take_over = partial(self._take_over, store_fence, background)
                self._answer_later(reply, take_over, then=_WorkEnded())
            case _WorkEnded():
                pass
        if self._generations:
            self._generations[0].proceed()

    def _retire(self) -> bool:
        if self._generations or self._has_commands:
            return False
        self._on_retire(self)
        return True

    def _cancel(self, generations: list[Generation]) -> list[Generation]:
        for generation in generations:
            generation.cancel()
        return list(generations)

    async def _delete(
        self,
        check: Callable[[], Awaitable[None]],
        erase: Callable[[], Awaitable[None]],
        background: Background,
    ) -> None:
        async with self._ownership:
            await check()
            self._deleting = True
            try:
                cancelled = self._cancel(self._generations)
                await _wait_ended(*cancelled, *background.cancel(ended_too=True))
                await erase()
            finally:
                self._deleting = False

    async def _take_over(
        self, store_fence: Callable[[], Awaitable[str]], background: Background
    ) -> str:
        async with self._ownership:
            # A prompt with the old fence is either listed here by now, or refused by the store.
            fence = await store_fence()
            ousted = [each for each in self._generations if each.fence not in (None, fence)]
            for generation in ousted:
                generation.oust()
            await _wait_ended(*ousted)  # First, since one may still start a command.
            commands = [job.child for job in background.running if job.fence not in (None, fence)]
            for command in commands:
                command.cancel()
            await _wait_ended(*commands)
            return fence


async def _wait_ended(*cancelled: Generation | Child) -> None:
    for each in cancelled:
        await each.wait_ended()
