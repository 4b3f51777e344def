"""A scripted model on loopback, speaking the Anthropic Messages and OpenAI Responses APIs.

A script is a function from a request to a reply: text, or a `Call` of a tool.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Call(NamedTuple):
    name: str
    input: dict | str  # text for one of Codex's free-form tools


class Request(NamedTuple):
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def offers_tools(self):
        """Side calls, for titles and the like, offer none."""
        return bool(self.body.get("tools")) or '"additional_tools"' in self.text

    @property
    def tool_results(self):
        """Each as JSON text, oldest first."""
        items = list(self.body.get("input", []))
        for message in self.body.get("messages", []):
            items += message["content"] if isinstance(message["content"], list) else []
        return [
            json.dumps(item, ensure_ascii=False)
            for item in items
            if item.get("type", "").endswith(("tool_result", "call_output"))
        ]


def in_turn(*replies):
    """A script that gives the next reply after each tool result."""

    def script(request):
        step = min(len(request.tool_results), len(replies) - 1)
        return replies[step] if request.offers_tools else "A title"

    return script


class MockModel(ThreadingHTTPServer):
    """Use it in a `with`. It keeps every request."""

    def __init__(self, script=lambda request: "Done."):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def tool_results(self):
        return max((request.tool_results for request in self.requests), key=len)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        stream = {"/v1/messages": _messages, "/v1/responses": _responses}.get(
            self.path.partition("?")[0]
        )
        if not stream:
            return self.send_error(404)
        request = Request(json.loads(body))
        self.server.requests.append(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in stream(self.server.script(request), uuid.uuid4().hex):
            self.wfile.write(
                f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
            )
        return None

    def log_message(self, *_):
        pass


def _messages(reply, number):
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock"}
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": reply.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    reason = "tool_use" if isinstance(reply, Call) else "end_turn"
    yield "message_start", {"message": {**message, "content": [], "usage": usage}}
    yield "content_block_start", {"index": 0, "content_block": block}
    yield "content_block_delta", {"index": 0, "delta": delta}
    yield "content_block_stop", {"index": 0}
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def _responses(reply, number):
    if not isinstance(reply, Call):
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(reply.input, str):
        item = {"type": "custom_tool_call", "name": reply.name, "input": reply.input}
    else:
        item = {"type": "function_call", "name": reply.name, "arguments": json.dumps(reply.input)}
    if isinstance(reply, Call):
        item["call_id"] = f"call_{number}"
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    yield "response.created", {"response": {"id": number}}
    yield "response.output_item.done", {"item": item}
    yield "response.completed", {"response": {"id": number, "usage": usage}}
