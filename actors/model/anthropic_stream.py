"""The events of a stream from Anthropic's Messages API."""

import json
from typing import Any

from attrs import Factory, define

from ...state.json_object import Json
from ...state.records import Echo, Usage
from .reply import PartialCall, Reply, string, token_count

_COUNTS = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"


@define
class _Block:
    opening: Json
    call: PartialCall | None = None
    text_length: int = 0
    thinking: list[str] = Factory(list)
    signature: str = ""

    def layout(self) -> Json | None:
        """Text and calls are stored as the reply's own, so here they only hold their places."""
        match self.opening.get("type"):
            case "text":
                return {"type": "text", "length": self.text_length}
            case "tool_use":
                return {"type": "tool_use"}
            case "thinking" if self.signature:
                thinking = "".join(self.thinking)
                return {"type": "thinking", "thinking": thinking, "signature": self.signature}
            case "redacted_thinking":
                return self.opening
        return None


class AnthropicReply(Reply):
    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._blocks: dict[int, _Block] = {}
        self._counts = dict.fromkeys(_COUNTS, 0)
        self._is_thinking = False

    def _take(self, event: Any) -> bool:
        match event:
            case {"type": "ping"}:
                return self._is_thinking  # Thinking that is not shown sends nothing else.
            case {"type": "message_start", "message": {"usage": dict(usage)}}:
                self._take_usage(usage)
            case {"type": "content_block_start", "index": int(index), "content_block": dict(block)}:
                if index not in self._blocks:
                    self._blocks[index] = self._open(block)
            case {"type": "content_block_delta", "index": int(index), "delta": dict(delta)}:
                if index in self._blocks:
                    self._extend(self._blocks[index], delta)
            case {"type": "content_block_stop", "index": int(index)} if index in self._blocks:
                self._close(self._blocks[index])
            case {"type": "message_delta", "delta": dict(delta)}:
                self._finish_reason = string(delta.get("stop_reason")) or self._finish_reason
                if isinstance(details := delta.get("stop_details"), dict):
                    self._explanation = string(details.get("explanation"))
                if isinstance(usage := event.get("usage"), dict):
                    self._take_usage(usage)
                    self.usage_is_final = True
            case {"type": "message_stop"}:
                self.closed = True
        return True

    def _open(self, opening: Json) -> _Block:
        block = _Block(opening)
        self._count(json.dumps(opening))
        self._is_thinking = opening.get("type") == "thinking"
        if opening.get("type") == "tool_use":
            block.call = self._add_call(string(opening.get("id")))
            block.call.name = string(opening.get("name"))
        self._extend(block, opening)
        return block

    def _extend(self, block: _Block, delta: Json) -> None:
        match block.opening.get("type"), delta:
            case "text", {"text": str(text)}:
                before = self.text_length
                self._add_text(text)
                block.text_length += self.text_length - before
            case "tool_use", {"partial_json": str(piece)} if piece and block.call:
                block.call.arguments.append(self._count(piece))
            case "thinking", _:
                if thought := string(delta.get("thinking")):
                    block.thinking.append(self._count(thought))
                    self._add_thought(thought)
                block.signature = string(delta.get("signature")) or block.signature

    def _close(self, block: _Block) -> None:
        self._is_thinking = False
        # Servers that imitate the API may put the whole input in the opening.
        if block.call and not block.call.arguments and (given := block.opening.get("input")):
            block.call.arguments.append(json.dumps(given))

    def _take_usage(self, usage: Json) -> None:
        """The counts are running totals, and `input_tokens` leaves out what involved the cache."""
        self._counts |= {name: token_count(usage, name) for name in _COUNTS if usage.get(name)}
        fresh, written, hits, stored = self._counts.values()
        self.usage = Usage(fresh + hits + stored, written, hits, stored)

    def _echo(self) -> Echo:
        layout = [place for block in self._blocks.values() if (place := block.layout())]
        is_plain = all(place["type"] in ("text", "tool_use") for place in layout)
        return {} if is_plain else {"layout": layout}
