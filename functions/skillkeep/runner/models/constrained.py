"""Tools for a model that calls none when it is only offered them.

The tools are described in the prompt, and each reply is constrained to a JSON schema: a few words
on what is next, then either calls or the answer. A small model also invents paths and repeats
itself, so the schema allows only the calls that make sense at this step. On the other side,
prompts and events are as for any model.
"""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pydantic_core import from_json

from skillkeep.calls.tool import TextPage
from skillkeep.runner.models.failures import ModelError
from skillkeep.runner.models.reply import (
    SHORT_TEXT,
    Event,
    Form,
    Message,
    Prompt,
    blocks_of,
    delta_event,
    tool_start_event,
)
from skillkeep.store.aws.table import random_id

_HOW_TO_REPLY = """

Your tools:
{tools}

Work in steps, and reply in JSON. In "next", say in a few words what you must do next. Then call \
the tools that it needs, and you get their results:
{{"next": "…", "calls": [{{"tool": NAME, "arguments": {{…}}}}, {{"tool": …}}]}}
When you need no more tools, write the whole answer for the user, in Markdown:
{{"next": "…", "answer": "First line\\nSecond line"}}"""
# Asked first what is next, a small model talks itself into the wrong call.
_HOW_TO_DECIDE = """

Your tool:
{tools}

Reply in JSON:
{{"calls": [{{"tool": NAME, "arguments": {{…}}}}]}}"""
# The skill and the request are far behind by then, and a small model heeds what it has read last.
_FIRST_CUE = "Begin with the first step of the skill."
_LATER_CUE = (
    "The user's request was: {request}\n"
    "Do what is left of this step of the skill, or else its next step. "
    'Reply with "answer" unless that needs a tool.'
)
_REQUEST_CHARACTERS = 300
# A small model that has begun a list may not find its end.
_CALLS_IN_A_REPLY = 8


def without_tools(prompt: Prompt) -> Prompt:
    """Returns the same prompt, with the tools, their calls and their results as plain text."""
    calls = {use["toolUseId"]: use for use in _all_blocks(prompt, "toolUse")}
    texts, request = [], ""
    for message in prompt.messages:
        if message["role"] == "user" and not blocks_of(message, "toolResult"):
            request = blocks_of(message, "text")[0][:_REQUEST_CHARACTERS]
        texts.append(_as_text(message, calls, request))
    texts[0] += f"\n\n{_FIRST_CUE}" * (len(prompt.tools) > 1)
    how = _HOW_TO_DECIDE if prompt.tool_choice == "required" else _HOW_TO_REPLY
    return prompt._replace(
        system=prompt.system + how.format(tools="\n".join(map(_described, prompt.tools))),
        messages=[
            {"role": message["role"], "content": [{"text": text}]}
            for message, text in zip(prompt.messages, texts, strict=True)
        ],
        tools=[],
        text_schema=_reply_schema(prompt),
    )


def with_tools(events: Iterator[Event], prompt: Prompt) -> Iterator[Event]:
    """Turns the reply's JSON back into reasoning and an answer that stream, or into tool calls."""
    written, before = "", _parsed("")
    for event in events:
        if text := event.get("contentBlockDelta", {}).get("delta", {}).get("text"):
            written += text
            now = _parsed(written)
            thought, answer = (
                str(now.get(key, ""))[len(str(before.get(key, ""))) :] for key in ("next", "answer")
            )
            if thought:
                yield delta_event(0, {"reasoningContent": {"text": thought}})
            yield delta_event(0, {"text": answer * (prompt.answer_schema is None)})
            before = now
            continue
        if "messageStop" in event:
            if prompt.answer_schema is not None and "calls" not in before:
                yield delta_event(0, {"text": _value_in(written)})
            for index, (tool, arguments) in enumerate(_single_calls(before, prompt), 1):
                yield tool_start_event(index, f"call_{random_id()}", tool)
                yield delta_event(index, {"toolUse": {"input": _json(arguments)}})
        yield event


def _value_in(written: str) -> str:
    """Returns the answer as JSON. A reply that was cut off must not pass for a whole one."""
    try:
        return _json(json.loads(written)["answer"])
    except (ValueError, KeyError, TypeError):
        return written


def _single_calls(reply: dict[str, Any], prompt: Prompt) -> Iterator[tuple[str, Any]]:
    """Yields the reply's calls. A form whose only field is a list makes one for each item."""
    for call in reply.get("calls", []):
        tool, arguments = str(call.get("tool")), call.get("arguments", {})
        match list(arguments.items()) if isinstance(arguments, dict) else None:
            case [(field, list(items))] if tool in prompt.forms:
                yield from ((tool, {field: item}) for item in items)
            case _:
                yield tool, arguments


def _reply_schema(prompt: Prompt) -> dict[str, Any]:
    own = {} if prompt.answer_schema is None else {"answer": _moved(prompt.answer_schema, "answer")}
    answer = _object(
        next=SHORT_TEXT, answer={"$ref": "#/$defs/answer"} if own else {"type": "string"}
    )
    arguments = {tool["name"]: _arguments_of(tool, prompt) for tool in prompt.tools}
    possible = {name: schema for name, schema in arguments.items() if schema}
    if prompt.tool_choice == "none" or not possible or _is_repeating_itself(prompt):
        return {**answer, "$defs": own} if own else answer
    any_call = [
        _object(tool={"const": name}, arguments={"$ref": f"#/$defs/{name}"}) for name in possible
    ]
    listed = {"type": "array", "items": {"anyOf": any_call}, "minItems": 1}
    if prompt.tool_choice == "required":
        return {**_object(calls={**listed, "maxItems": 1}), "$defs": possible}
    calls = _object(next=SHORT_TEXT, calls={**listed, "maxItems": _CALLS_IN_A_REPLY})
    # Allowed to answer at once, it invents what it could have read. Every run can deliver a file.
    has_more_to_read = len(prompt.messages) == 1 and len(possible) > 1
    must_call = has_more_to_read or any(name in possible for name in _still_due(prompt))
    return {**(calls if must_call else {"anyOf": [calls, answer]}), "$defs": possible | own}


def _calling_replies(prompt: Prompt) -> list[Message]:
    """Returns the model's replies since its last one without a call, newest first."""
    return list(takewhile(_calls_in, prompt.messages[-2::-2]))


def _still_due(prompt: Prompt) -> set[str]:
    replies = _calling_replies(prompt)
    return set(prompt.due) - {call["tool"] for reply in replies for call in _calls_in(reply)}


def _parsed(written: str) -> dict[str, Any]:
    """Parses the JSON so far. From a server that has ignored the schema, all is the answer."""
    try:
        reply = from_json(written.strip() or "{", allow_partial="trailing-strings")
    except ValueError as error:
        if written.lstrip().startswith('{"'):
            raise ModelError("malformed_model_output") from error
        reply = None
    return reply if isinstance(reply, dict) else {"answer": written}


def _as_text(message: Message, calls: dict[str, Any], request: str) -> str:
    text = "\n\n".join(blocks_of(message, "text"))
    if message["role"] == "assistant":
        made = _calls_in(message)
        return _json({"next": _plan_in(message), **({"calls": made} if made else {"answer": text})})
    results = []
    for result in blocks_of(message, "toolResult"):
        call = calls[result["toolUseId"]]
        subject = _json(next(iter(call["input"].values()), ""))[:100]
        results.append(f"Result of {call['name']} {subject}:\n{result['content'][0]['text']}")
    return "\n\n".join([*results, _LATER_CUE.format(request=request)]) if results else text


def _calls_in(message: Message) -> list[dict[str, Any]]:
    uses = blocks_of(message, "toolUse")
    return [{"tool": use["name"], "arguments": use["input"]} for use in uses]


def _plan_in(message: Message) -> str:
    return "".join(one["reasoningText"]["text"] for one in blocks_of(message, "reasoningContent"))


def _is_repeating_itself(prompt: Prompt) -> bool:
    """Says whether the model's last calls repeat earlier ones, or served one plan three times."""
    replies = _calling_replies(prompt)
    calls, plans = list(map(_calls_in, replies)), list(map(_plan_in, replies[:3]))
    return bool(replies) and (calls[0] in calls[1:] or plans.count(plans[0] or "…") == 3)


def _described(tool: dict[str, Any]) -> str:
    """Describes a tool by its fields' names, or by its schema if that says more than types."""
    schema = tool["inputSchema"]["json"]
    fields = schema.get("properties", {})
    is_plain = all(isinstance(f, dict) and f.keys() <= {"type", "items"} for f in fields.values())
    names = ", ".join(name + "?" * (name not in schema.get("required", [])) for name in fields)
    return f"- {tool['name']}({names if is_plain else _json(schema)}): {tool['description']}"


def _arguments_of(tool: dict[str, Any], prompt: Prompt) -> dict[str, Any] | None:
    """Returns the schema of a call that makes sense now, if one does."""
    name = tool["name"]
    made = {u["toolUseId"]: u["input"] for u in _all_blocks(prompt, "toolUse") if u["name"] == name}
    may_read_on = any(
        result["toolUseId"] in made and result["content"][0]["text"].startswith(TextPage.TRUNCATED)
        for result in _all_blocks(prompt, "toolResult")
    )
    if name in prompt.forms and not may_read_on:
        forms = (_not_yet_made(form, list(made.values())) for form in prompt.forms[name])
        objects = [_object(**form) for form in forms if form]
        return {"anyOf": objects} if objects else None
    schema = _moved(tool["inputSchema"]["json"], name)
    return {"additionalProperties": "properties" not in schema, **schema}


def _moved(schema: dict[str, Any], name: str) -> dict[str, Any]:
    """Returns it with references that still hold among the definitions of the reply's schema."""
    moved = json.loads(_json(schema).replace('"$ref": "#', f'"$ref": "#/$defs/{name}'))
    return {key: value for key, value in moved.items() if key not in ("$schema", "$id")}


def _not_yet_made(form: Form, made: list[dict[str, Any]]) -> Form | None:
    """Removes the files already picked from a form that only picks a file."""
    [(field, schema), *others] = form.items()
    if others or "enum" not in schema:
        return form
    left = [value for value in schema["enum"] if all(one.get(field) != value for one in made)]
    return {field: {"enum": left}} if left else None


def _all_blocks(prompt: Prompt, kind: str) -> list[Any]:
    return [block for message in prompt.messages for block in blocks_of(message, kind)]


def _object(**fields: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
