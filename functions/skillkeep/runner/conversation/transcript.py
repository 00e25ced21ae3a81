"""What the model is sent. It only ever grows, as the provider's cache and signatures require."""

import json
from typing import Any, NamedTuple

from skillkeep.runner.conversation import notes
from skillkeep.runner.models.reply import Message, Prompt, Reply, ToolCall
from skillkeep.text import tokens

# Claude counts a token for 750 pixels, and a page has about two million.
_PICTURE_TOKENS = 2_600


class Exchange(NamedTuple):
    call: ToolCall
    text: str
    picture: bytes | None = None

    @property
    def tokens(self) -> int:
        return tokens.estimate(self.text) + _PICTURE_TOKENS * bool(self.picture)

    def as_block(self) -> dict[str, Any]:
        content: list[dict[str, Any]] = [{"text": notes.defused(self.text)}]
        if self.picture:
            format_ = "png" if self.picture.startswith(b"\x89PNG") else "jpeg"
            content.append({"image": {"format": format_, "source": {"bytes": self.picture}}})
        # With no `status`, which only some models take. An error says in its text that it is one.
        return {"toolResult": {"toolUseId": self.call.id, "content": content}}


class Transcript:
    def __init__(self, model: str, system: str, tools: list[dict[str, Any]]) -> None:
        self._prompt = Prompt(model, system, [], tools, max_tokens=0)
        self._messages = self._prompt.messages
        # Estimated, until a reply reports it.
        self.tokens = tokens.estimate(system + json.dumps(tools))

    def prompt(self, max_tokens: int) -> Prompt:
        return self._prompt._replace(max_tokens=max_tokens)

    def add_text(self, role: str, text: str) -> None:
        text = notes.defused(text)
        self._add({"role": role, "content": [{"text": text}]}, text)

    def add_reply(self, reply: Reply) -> None:
        self._messages.append(reply.as_message())
        self.tokens = reply.input_tokens + reply.output_tokens

    def add_calls(self, calls: list[ToolCall]) -> None:
        """Adds tool calls as if the model had made them."""
        uses = [call.as_block() for call in calls]
        self._add({"role": "assistant", "content": uses}, json.dumps(uses))

    def add_results(self, exchanges: list[Exchange]) -> None:
        self._messages.append({"role": "user", "content": [one.as_block() for one in exchanges]})
        self.tokens += sum(one.tokens for one in exchanges)

    def add_note(self, text: str) -> None:
        """Adds the server's own words to the next message.

        Some models refuse text beside tool results, or answer nothing, so it goes into the last.
        """
        if self._messages[-1]["role"] == "assistant":
            self._messages.append({"role": "user", "content": []})
        content, note = self._messages[-1]["content"], notes.note(text)
        if result := content and content[-1].get("toolResult"):
            result["content"][0]["text"] += f"\n\n{note}"
        else:
            content.append({"text": note})
        self.tokens += tokens.estimate(note)

    def _add(self, message: Message, text: str) -> None:
        self._messages.append(message)
        self.tokens += tokens.estimate(text)
