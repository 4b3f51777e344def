"""JSON-RPC over stdin and stdout. Tools run in threads, so a slow one holds up nothing else."""

import json
import os
import time
from typing import TYPE_CHECKING, Any, BinaryIO

import anyio
import anyio.to_thread

from recall.mcp import protocol, schemas
from recall.mcp.protocol import INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, Json, ProtocolError

if TYPE_CHECKING:
    from recall.mcp.calls import Toolbox

_LONGEST_LINE = 1 << 20
_MOST_CALLS_AT_ONCE = 4
_CLOSING_SECONDS = 10  # for calls still running when stdin closes


def serve(repo: str | None) -> None:
    """Returns when stdin closes. `repo` confines every tool to one project."""
    # Whatever a library prints must not reach the client.
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        try:
            anyio.run(_Connection(open(0, "rb", closefd=False), replies, repo).run)  # noqa: SIM115
        except* BrokenPipeError:
            pass


class _Connection:
    def __init__(self, requests: BinaryIO, replies: BinaryIO, repo: str | None) -> None:
        self._requests = requests
        self._replies = replies
        self._repo = repo
        self._started = time.time_ns() // 1_000_000
        self._toolbox: Toolbox | None = None
        self._has_shaken_hands = False
        self._running: dict[str | int, anyio.CancelScope] = {}
        self._limiter = anyio.CapacityLimiter(_MOST_CALLS_AT_ONCE)

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            while line := await anyio.to_thread.run_sync(self._read_line, abandon_on_cancel=True):
                if line.strip():
                    tasks.start_soon(self._handle, line)
            tasks.cancel_scope.deadline = anyio.current_time() + _CLOSING_SECONDS

    def _read_line(self) -> bytes:
        """Of a line that is too long, only enough to tell so."""
        line = rest = self._requests.readline(_LONGEST_LINE + 1)
        while rest and not rest.endswith(b"\n"):
            rest = self._requests.readline(_LONGEST_LINE)
        return line

    async def _handle(self, line: bytes) -> None:
        reply: Any
        try:
            if len(line) > _LONGEST_LINE:
                raise ValueError(f"a message may have at most {_LONGEST_LINE:,} bytes")
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            reply = _failure(None, ProtocolError(PARSE_ERROR, str(error)))
        else:
            if isinstance(message, list) and message:
                reply = [one for item in message if (one := await self._reply_to(item))]
            else:
                reply = await self._reply_to(message)
        if reply:
            self._replies.write(json.dumps(reply, separators=(",", ":")).encode() + b"\n")
            self._replies.flush()

    async def _reply_to(self, message: Any) -> Json | None:
        """None for a notification, a stray response or a cancelled call."""
        fields = message if isinstance(message, dict) else {}
        number, method = _request_id(fields.get("id")), fields.get("method")
        params = {} if fields.get("params") is None else fields["params"]
        if method is None and ("result" in fields or "error" in fields):
            return None
        if isinstance(method, str) and "id" not in fields:
            if method == "notifications/cancelled" and isinstance(params, dict):
                self._cancel(_request_id(params.get("requestId")))
            return None
        if number is None or not isinstance(method, str):
            return _failure(number, ProtocolError(INVALID_REQUEST, "not a JSON-RPC request"))
        with anyio.CancelScope() as self._running[number]:
            try:
                return {
                    "jsonrpc": "2.0",
                    "id": number,
                    "result": await self._result(method, params),
                }
            except ProtocolError as error:
                return _failure(number, error)
            except Exception as error:  # such as a late import, after an upgrade
                reason = f"recall failed ({type(error).__name__}). Restart its MCP server."
                return _failure(number, ProtocolError(protocol.INTERNAL_ERROR, reason))
            finally:
                self._running.pop(number, None)
        return None

    def _cancel(self, number: str | int | None) -> None:
        if number is not None and number in self._running:
            self._running[number].cancel()

    async def _result(self, method: str, params: Any) -> Json:
        if not isinstance(params, dict):
            raise ProtocolError(INVALID_PARAMS, "`params` must be an object")
        stateless = protocol.is_stateless(method, params, self._has_shaken_hands)
        self._has_shaken_hands |= method == "initialize"
        if method == "tools/call":
            result = await self._call_tool(params)
        else:
            result = protocol.result_of(method, params, stateless)
        return protocol.as_stateless(result) if stateless else result

    async def _call_tool(self, params: Json) -> Json:
        name = params.get("name")
        if not isinstance(name, str) or name not in schemas.BY_NAME:
            raise ProtocolError(INVALID_PARAMS, f"the tools are {', '.join(schemas.BY_NAME)}")
        if self._toolbox is None:
            from recall.mcp.calls import Toolbox  # most servers are never called

            self._toolbox = Toolbox(self._repo, self._started)
        arguments = {} if params.get("arguments") is None else params["arguments"]
        text, is_error = await anyio.to_thread.run_sync(
            self._toolbox.call,
            name,
            arguments,
            protocol.meta_of(params),
            abandon_on_cancel=True,
            limiter=self._limiter,
        )
        return {"content": [{"type": "text", "text": text}], "isError": is_error}


def _request_id(value: Any) -> str | int | None:
    return value if type(value) in (str, int) else None


def _failure(number: str | int | None, error: ProtocolError) -> Json:
    return {"jsonrpc": "2.0", "id": number, "error": error.body}
