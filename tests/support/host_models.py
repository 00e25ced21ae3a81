"""A scripted model for real agents, in the forms of Anthropic, OpenAI and Google.

It calls run_skill once, and then repeats the link that it was given.
"""

import json
import re

from werkzeug import Request, Response

from skillkeep_cli.dev_server.stack import serve_on_loopback, url_of

ARGUMENTS = {"skill": "coach", "request": "Plan my week."}
_LINK = re.compile(r"http://127\.0\.0\.1:\d+/files/[\w/-]+")


class HostModel:
    def __init__(self):
        self.requests = []
        self.url = url_of(serve_on_loopback(Request.application(self._respond)))

    def _respond(self, request):
        form = next((form for part, form in _FORMS.items() if part in request.path), None)
        if form is None or request.method != "POST" or "count" in request.path:
            return Response("{}", 404)
        asked = request.get_json(force=True)
        self.requests.append(text := json.dumps(asked))
        # Claude Code only names the tools that it has not loaded yet.
        link, tool = _LINK.search(text), re.search(r'(?:"name": "|\\n)(\w*run_skill)["\\]', text)
        is_done = link or not tool or len(self.requests) > 5
        events = form(asked, None if is_done else tool[1], link[0] if link else "No link.")
        lines = (f"event: {one['type']}\n" if "type" in one else "" for one in events)
        stream = "".join(
            f"{n}data: {json.dumps(e)}\n\n" for n, e in zip(lines, events, strict=True)
        )
        return Response(stream, content_type="text/event-stream")


def _anthropic(_asked, tool, text):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if tool:
        block = {"type": "tool_use", "id": "toolu_1", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}
    message = {"id": "m", "role": "assistant", "model": "m", "content": [], "usage": usage}
    end = {"stop_reason": "tool_use" if tool else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"type": "message"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(asked, tool, text):
    content = [{"type": "output_text", "text": text}]
    item = {"type": "message", "role": "assistant", "content": content}
    if tool:
        [group] = (one for one in asked["tools"] if f'"name": "{tool}"' in json.dumps(one))
        item = {"type": "function_call", "call_id": "c", "name": tool}
        item |= {"arguments": json.dumps(ARGUMENTS), "namespace": group["name"]}
    return [
        {"type": "response.created", "response": {"id": "r"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "r"}},
    ]


def _google(_asked, tool, text):
    part = {"functionCall": {"name": tool, "args": ARGUMENTS}} if tool else {"text": text}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


_FORMS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}
