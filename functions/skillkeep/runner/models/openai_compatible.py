"""A server that speaks OpenAI's chat completions, translated to and from ConverseStream."""

import base64
import json
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

import urllib3
from urllib3.exceptions import ConnectTimeoutError

from skillkeep import limits, settings
from skillkeep.runner.models import constrained
from skillkeep.runner.models.failures import ModelError
from skillkeep.runner.models.reply import (
    Event,
    Message,
    Prompt,
    blocks_of,
    delta_event,
    tool_start_event,
)
from skillkeep.store.aws import aborting
from skillkeep.store.aws.table import random_id

_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "content_filtered",
}
_ERRORS = {
    400: "ValidationException",
    401: "AccessDeniedException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    503: "ModelNotReadyException",
}
_pool = urllib3.PoolManager(
    retries=False, timeout=urllib3.Timeout(connect=5, read=limits.RUN_SECONDS + 10)
)
_pool.pool_classes_by_scheme = aborting.abortable(_pool.pool_classes_by_scheme)


def stream(prompt: Prompt) -> Generator[Event, None, None]:
    key = settings.model_key()
    has_constrained_tools = settings.constrains_replies() and bool(prompt.tools)
    if has_constrained_tools:
        prompt = constrained.without_tools(prompt)
    try:
        response = _pool.request(
            "POST",
            settings.model_url().rstrip("/") + "/chat/completions",
            json=_request(prompt),
            headers={"Authorization": f"Bearer {key}"} if key else None,
            preload_content=False,
        )
        with closing(response):
            if response.status != 200:
                detail = response.read(8_192).decode(errors="replace")
                raise ModelError(_ERRORS.get(response.status, ""), detail, response.status)
            events = _events(_chunks(response))
            yield from constrained.with_tools(events, prompt) if has_constrained_tools else events
    except ModelError:
        raise
    except ConnectTimeoutError as error:  # Also a refused connection, and an unknown host.
        raise ModelError("EndpointConnectionError", str(error)) from None
    except Exception as error:  # A cut connection, or chunks of any other shape.
        raise ModelError(type(error).__name__, str(error)) from None


def _request(prompt: Prompt) -> dict[str, Any]:
    messages = [converted for message in prompt.messages for converted in _messages(message)]
    functions = [
        {"name": t["name"], "description": t["description"], "parameters": t["inputSchema"]["json"]}
        for t in prompt.tools
    ]
    tools = [{"type": "function", "function": function} for function in functions]
    request = {
        "model": prompt.model,
        "messages": [{"role": "system", "content": prompt.system}, *messages],
        **({"tools": tools} if tools else {}),
        "max_tokens": prompt.max_tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if tools and prompt.tool_choice == "required":
        request["tool_choice"] = "required"
    if prompt.text_schema and settings.constrains_replies():
        schema = {"name": "reply", "schema": prompt.text_schema}
        request["response_format"] = {"type": "json_schema", "json_schema": schema}
        if prompt.tool_choice == "required":
            # A small model is never sure of a verdict, and sampling would decline honest answers.
            request["temperature"] = 0
    return request


def _messages(message: Message) -> Iterator[dict[str, Any]]:
    for result in blocks_of(message, "toolResult"):
        text = result["content"][0]["text"]
        yield {"role": "tool", "tool_call_id": result["toolUseId"], "content": text}
    # Only a user's message may hold a picture.
    results = blocks_of(message, "toolResult")
    if pictures := [one for result in results for one in blocks_of(result, "image")]:
        yield {"role": "user", "content": list(map(_picture_part, pictures))}
    calls = [
        {
            "id": use["toolUseId"],
            "type": "function",
            "function": {"name": use["name"], "arguments": json.dumps(use["input"])},
        }
        for use in blocks_of(message, "toolUse")
    ]
    if (text := "\n\n".join(blocks_of(message, "text"))) or calls:
        yield {"role": message["role"], "content": text, **({"tool_calls": calls} if calls else {})}


def _picture_part(image: dict[str, Any]) -> dict[str, Any]:
    digits = base64.b64encode(image["source"]["bytes"]).decode()
    url = f"data:image/{image['format']};base64,{digits}"
    return {"type": "image_url", "image_url": {"url": url}}


def _chunks(response: urllib3.BaseHTTPResponse) -> Iterator[dict[str, Any]]:
    # `read1` returns what has arrived; iterating would wait for a full buffer.
    pending = b""
    while data := response.read1(65_536):
        *lines, pending = (pending + data).split(b"\n")
        for text in lines:
            if text.startswith(b"data:"):
                if (payload := text[5:].strip()) == b"[DONE]":
                    return
                yield json.loads(payload)


def _events(chunks: Iterator[dict[str, Any]]) -> Iterator[Event]:
    blocks: dict[int, tuple[int, str]] = {}
    started = 0
    for chunk in chunks:
        if error := chunk.get("error"):
            status = error.get("code") if isinstance(error, dict) else None
            name = (
                "ThrottlingException" if "rate_limit" in str(status) else _ERRORS.get(status or 400)
            )
            raise ModelError(name or "ValidationException", str(error))
        for choice in (chunk.get("choices") or [])[:1]:
            delta = choice.get("delta") or {}
            if thought := delta.get("reasoning_content") or delta.get("reasoning"):
                yield delta_event(0, {"reasoningContent": {"text": str(thought)}})
            yield delta_event(0, {"text": str(delta.get("content") or "")})
            for call in delta.get("tool_calls") or []:
                function, index = call.get("function") or {}, call.get("index", 0)
                # Some servers give every call the index 0, and only the ids differ.
                if index not in blocks or call.get("id") not in (None, "", blocks[index][1]):
                    started += 1
                    blocks[index] = started, call.get("id") or f"call_{random_id()}"
                    yield tool_start_event(*blocks[index], str(function.get("name")))
                arguments = function.get("arguments") or ""
                fragment = arguments if isinstance(arguments, str) else json.dumps(arguments)
                yield delta_event(blocks[index][0], {"toolUse": {"input": fragment}})
            if reason := choice.get("finish_reason"):
                yield {"messageStop": {"stopReason": _STOP_REASONS.get(reason, "unknown")}}
        if usage := chunk.get("usage"):
            yield {"metadata": {"usage": _usage(usage)}}


def _usage(usage: dict[str, Any]) -> dict[str, int]:
    cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
    return {
        "inputTokens": int(usage.get("prompt_tokens") or 0) - cached,
        "cacheReadInputTokens": cached,
        "outputTokens": int(usage.get("completion_tokens") or 0),
    }
