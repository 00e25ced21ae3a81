"""One step's request and reply. Both model clients speak in ConverseStream's shapes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

from skillkeep.text import tokens

Message = dict[str, Any]
Event = dict[str, Any]
# A call's fields, each with its JSON Schema.
Form = dict[str, dict[str, Any]]
# A small model that has begun a string may not find its end.
SHORT_TEXT = {"type": "string", "pattern": r'^[^"\\\n]{1,200}$'}

# Some models open with their reasoning, or a tool call that the server did not parse, as text.
# Anywhere else, such a tag is part of the answer.
_NOT_FOR_THE_CALLER = re.compile(r"\A(\s*<(think|thinking|tool_call)>.*?(</\2>|\Z))+", re.DOTALL)
_REASONING = re.compile(r"\A(\s*<(think|thinking)>.*?(</\2>|\Z))+", re.DOTALL)
_ENDS_OF_TURN = ("end_turn", "stop_sequence")


class Prompt(NamedTuple):
    model: str
    system: str
    messages: list[Message]
    tools: list[dict[str, Any]]
    max_tokens: int
    # Whether later calls begin alike. If none does, caching it would only cost more.
    is_repeated: bool = True
    # Only constrained replies are held to what follows. Some models refuse a forced choice.
    tool_choice: Literal["auto", "none", "required"] = "auto"
    # By tool: the forms of arguments that make sense at this step. A tool that is absent takes any.
    forms: Mapping[str, list[Form]] = {}
    # The tools to try in this turn before answering.
    due: Sequence[str] = ()
    # The JSON Schema that the caller wants the answer to fit.
    answer_schema: dict[str, Any] | None = None
    # Without tools: the JSON Schema of the reply that the prompt asks for.
    text_schema: dict[str, Any] | None = None


def blocks_of(message: Message, kind: str) -> list[Any]:
    return [block[kind] for block in message["content"] if kind in block]


def delta_event(index: int, delta: dict[str, Any]) -> Event:
    return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}


def tool_start_event(index: int, call_id: str, name: str) -> Event:
    start = {"toolUse": {"toolUseId": call_id, "name": name}}
    return {"contentBlockStart": {"contentBlockIndex": index, "start": start}}


class ToolCall(NamedTuple):
    id: str
    name: str
    # None if the model did not send a JSON object.
    arguments: dict[str, Any] | None

    def as_block(self) -> dict[str, Any]:
        return {"toolUse": {"toolUseId": self.id, "name": self.name, "input": self.arguments or {}}}


@dataclass
class _Block:
    kind: str
    text: str = ""
    tool: dict[str, str] = field(default_factory=dict)
    signature: str = ""
    redacted: bytes = b""


class Reply:
    def __init__(self, estimated_input: int) -> None:
        self.stop_reason: str | None = None
        self.is_abandoned = False
        # What the stream is at: `start`, or the kind of the block that was last added to.
        self.stage: str | None = None
        self.characters = 0
        self._estimated_input = estimated_input
        self._usage: dict[str, int] = {}
        self._blocks: dict[tuple[int, str], _Block] = {}

    def take(self, event: Event) -> None:
        self.stage = self.stage or "start"
        if start := event.get("contentBlockStart"):
            if tool := start.get("start", {}).get("toolUse"):
                self._block(start, "toolUse").tool = tool
                self.stage = "toolUse"
        elif change := event.get("contentBlockDelta"):
            for kind, delta in change["delta"].items():
                self._extend(self._block(change, kind), delta)
                self.stage = kind if delta else self.stage
        elif stop := event.get("messageStop"):
            self.stop_reason = stop["stopReason"]
        elif metadata := event.get("metadata"):
            self._usage = metadata.get("usage", {})

    def abandon(self) -> None:
        self.is_abandoned = True

    @property
    def is_charged(self) -> bool:
        # A call that failed before the model wrote anything costs nothing.
        return self.has_usage or self.characters > 0 or not self.is_abandoned

    @property
    def has_usage(self) -> bool:
        return bool(self._usage)

    @property
    def waits_for_tools(self) -> bool:
        # Some servers end a turn with tool calls as they end any other.
        return self.stop_reason in ("tool_use", *_ENDS_OF_TURN) and bool(self._of("toolUse"))

    @property
    def is_finished(self) -> bool:
        return self.stop_reason in _ENDS_OF_TURN and not self._of("toolUse")

    @property
    def is_empty(self) -> bool:
        return self.is_finished and not self.text.strip() and "<tool_call>" not in self._written

    def has_a_call_as_text(self, tools: Collection[str]) -> bool:
        """Says whether the text names a tool as a call would, before a bracket or arguments."""
        names = "|".join(map(re.escape, tools))
        call = rf"\b({names})\b([\"'`*]*\s*[({{]|[\"']\s*[,>])"
        is_unparsed = not self.text.strip() and "<tool_call>" in self._written
        return is_unparsed or bool(tools and re.search(call, _REASONING.sub("", self._written)))

    def _block(self, event: Event, kind: str) -> _Block:
        return self._blocks.setdefault((event.get("contentBlockIndex", 0), kind), _Block(kind))

    def _extend(self, block: _Block, delta: Any) -> None:
        if isinstance(delta, dict):
            block.signature += delta.get("signature", "")
            block.redacted += delta.get("redactedContent", b"")
            delta = delta.get("input") or delta.get("text") or ""
        block.text += delta
        self.characters += len(delta)

    def _of(self, *kinds: str) -> list[_Block]:
        # A copy, because the worker reads the text so far while the stream is still adding to it.
        return [block for block in list(self._blocks.values()) if block.kind in kinds]

    @property
    def _written(self) -> str:
        return "".join(block.text for block in self._of("text"))

    @property
    def text(self) -> str:
        shown = _NOT_FOR_THE_CALLER.sub("", self._written)
        return shown.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [_tool_call(block) for block in self._of("toolUse")]

    @property
    def input_tokens(self) -> int:
        """Returns the reported count, or an estimate, since a cut stream reports none."""
        kinds = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
        return sum(self._usage.get(kind, 0) for kind in kinds) or self._estimated_input

    @property
    def cache_read_tokens(self) -> int:
        return self._usage.get("cacheReadInputTokens", 0)

    @property
    def cache_write_tokens(self) -> int:
        return self._usage.get("cacheWriteInputTokens", 0)

    @property
    def output_tokens(self) -> int:
        blocks = self._of("text", "toolUse", "reasoningContent")
        return self._usage.get("outputTokens") or sum(tokens.estimate(b.text) for b in blocks)

    def as_message(self) -> Message:
        content: list[dict[str, Any]] = []
        for block in self._of("text", "toolUse", "reasoningContent"):
            if block.kind == "toolUse":
                content.append(_tool_call(block).as_block())
            elif block.redacted:
                content.append({"reasoningContent": {"redactedContent": block.redacted}})
            elif block.kind == "reasoningContent":
                signed = {"signature": block.signature} if block.signature else {}
                content.append(
                    {"reasoningContent": {"reasoningText": {"text": block.text, **signed}}}
                )
            elif block.text.strip():
                content.append({"text": block.text})
        return {"role": "assistant", "content": content or [{"text": "…"}]}


def _tool_call(block: _Block) -> ToolCall:
    try:
        arguments = from_json((block.text.strip() or "{}").encode(), allow_inf_nan=False)
    except ValueError:
        arguments = None
    # Bedrock refuses a history that has any other name in it.
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", block.tool.get("name", ""))[:64] or "_"
    return ToolCall(
        block.tool.get("toolUseId", "_"), name, arguments if isinstance(arguments, dict) else None
    )
