"""Where a model answers: at its provider's URL, or in a program that Roost runs for it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from attrs import frozen

from ...state.config import model_tool_id
from ..errors import ProviderBusy, ProviderError, ToolUnavailable
from ..tool import ModelServerDialect, Tool, ToolPool
from .exchange import Address
from .models import Model
from .prices import Tariff

DEFAULT_WINDOW = 128_000


@frozen
class Server:
    _model: Model
    _tool: Tool | None = None

    def window(self, tariff: Tariff) -> int:
        """In tokens: as configured, as the server has said, or as the price list has it."""
        said = self._dialect.context_window if self._tool else None
        return self._model.config.context_window or said or tariff.context_window or DEFAULT_WINDOW

    @asynccontextmanager
    async def reach(self) -> AsyncIterator[Address]:
        """Surrounds one request. It waits through a restart, but does not undo a stop."""
        if self._tool is None:
            yield Address(str(self._model.config.base_url).rstrip("/"), self._model.api_key)
            return
        try:
            run = await self._tool.wait_running()
        except ToolUnavailable as error:
            raise ProviderError(f"cannot answer: {error}") from None
        with run.serving():
            # Whoever has the port would be handed the conversation.
            if not await self._dialect.is_listening():
                raise ProviderBusy("does not listen on its port")
            key = self._model.api_key or self._tool.entry.record.api_key
            yield Address(self._dialect.base_url, key)

    @property
    def _dialect(self) -> ModelServerDialect:
        assert self._tool
        assert isinstance(self._tool.kit.dialect, ModelServerDialect)
        return self._tool.kit.dialect


@asynccontextmanager
async def open_server(model: Model, tools: ToolPool) -> AsyncIterator[Server]:
    """A program is ready when the block begins, and does not count as idle until it ends."""
    if not model.config.command:
        yield Server(model)
        return
    tool = tools.get(model_tool_id(model.provider))
    with tool.in_use():
        try:
            await tool.summon()
        except ToolUnavailable as error:
            raise ProviderError(f"did not start: {error}") from None
        yield Server(model, tool)
