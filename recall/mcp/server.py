"""MCP over stdin and stdout, for the revisions with a handshake and for the stateless one.

Tools run in threads, so a slow one holds up nothing else.
"""

import json
import os
import re
import time
from copy import copy
from typing import Any, BinaryIO

import anyio
import anyio.to_thread

from recall.api.access import Confinement
from recall.caller import Caller
from recall.mcp import schemas
from recall.version import __version__

_LONGEST_LINE = 1 << 20
_END_KEPT = 1_000
_MOST_CALLS_AT_ONCE = 4
_CLOSING_SECONDS = 10  # for calls still running when stdin closes

Json = dict[str, Any]

HANDSHAKE_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS_REVISIONS = ("2026-07-28",)

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
_NO_SUCH_METHOD = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
_UNSUPPORTED_REVISION = -32022

_META = "io.modelcontextprotocol/"
_SERVER = {"name": "recall", "version": __version__}
_ABOUT = {"capabilities": {"tools": {}}, "instructions": schemas.INSTRUCTIONS}
_CACHING = {"ttlMs": 3_600_000, "cacheScope": "private"}


class ProtocolError(Exception):
    def __init__(self, code: int, message: str, **details: Any) -> None:
        self.body = {"code": code, "message": message} | ({"data": details} if details else {})


def _meta_of(params: Json) -> Json:
    meta = params.get("_meta")
    return meta if isinstance(meta, dict) else {}


def _is_stateless(method: str, params: Json, has_shaken_hands: bool) -> bool:
    """Which era a request belongs to. Raises if it names a revision that is not spoken here."""
    meta = _meta_of(params)
    revision = meta.get(f"{_META}protocolVersion")
    if method == "initialize" or revision in HANDSHAKE_REVISIONS:
        return False
    if revision is None and (
        method == "ping" or (has_shaken_hands and method != "server/discover")
    ):
        return False
    if not isinstance(revision, str):
        message = f"send `initialize` first, or {_META}protocolVersion in `_meta`"
        raise ProtocolError(INVALID_PARAMS, message)
    if revision not in STATELESS_REVISIONS:
        raise ProtocolError(
            _UNSUPPORTED_REVISION,
            "unsupported protocol version",
            requested=revision[:40],
            supported=STATELESS_REVISIONS + HANDSHAKE_REVISIONS,
        )
    if not isinstance(meta.get(f"{_META}clientCapabilities"), dict):
        raise ProtocolError(INVALID_PARAMS, f"`_meta` lacks {_META}clientCapabilities")
    return True


def _result_of(method: str, params: Json, stateless: bool) -> Json:
    """For every method but `tools/call`."""
    if method == "tools/list":
        return {"tools": schemas.TOOLS, **(_CACHING if stateless else {})}
    if method == "server/discover" and stateless:
        return {
            "supportedVersions": STATELESS_REVISIONS + HANDSHAKE_REVISIONS,
            **_ABOUT,
            **_CACHING,
        }
    if method == "initialize":
        wanted = params.get("protocolVersion")
        revision = wanted if wanted in HANDSHAKE_REVISIONS else HANDSHAKE_REVISIONS[0]
        return {"protocolVersion": revision, "serverInfo": _SERVER, **_ABOUT}
    if method == "ping" and not stateless:
        return {}
    raise ProtocolError(_NO_SUCH_METHOD, f"there is no method {method[:80]!r}")


def _as_stateless(result: Json) -> Json:
    return {**result, "resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}


def serve(caller: Caller, repo: str | None) -> None:
    """Returns when stdin closes. `repo` confines every tool to one project."""
    # Whatever a library prints must not reach the client.
    requests = open(0, "rb", closefd=False)  # noqa: SIM115
    with open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)
        try:
            anyio.run(_Connection(requests, replies, caller, repo).run)
        except* BrokenPipeError:
            pass


class _Connection:
    def __init__(
        self, requests: BinaryIO, replies: BinaryIO, caller: Caller, repo: str | None
    ) -> None:
        self._requests = requests
        self._replies = replies
        self._only = Confinement(repo) if repo else None
        self._caller = caller
        caller.connected_at = time.time_ns() // 1_000_000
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
        """Of a line that is too long, only its start and its end."""
        line = rest = self._requests.readline(_LONGEST_LINE + 1)
        end = b""
        while rest and not rest.endswith(b"\n"):
            rest = self._requests.readline(_LONGEST_LINE)
            end = (end + rest)[-_END_KEPT:]
        return line + end

    async def _handle(self, line: bytes) -> None:
        reply: Any
        try:
            if len(line) > _LONGEST_LINE:
                raise ValueError(f"a message may have at most {_LONGEST_LINE:,} bytes")
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            reply = _failure(_id_in(line), ProtocolError(PARSE_ERROR, str(error)))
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
                return _failure(number, ProtocolError(INTERNAL_ERROR, reason))
            finally:
                self._running.pop(number, None)
        return None

    def _cancel(self, number: str | int | None) -> None:
        if number is not None and number in self._running:
            self._running[number].cancel()

    async def _result(self, method: str, params: Any) -> Json:
        if not isinstance(params, dict):
            raise ProtocolError(INVALID_PARAMS, "`params` must be an object")
        stateless = _is_stateless(method, params, self._has_shaken_hands)
        self._has_shaken_hands |= method == "initialize"
        if method == "tools/call":
            result = await self._call_tool(params)
        else:
            result = _result_of(method, params, stateless)
        return _as_stateless(result) if stateless else result

    async def _call_tool(self, params: Json) -> Json:
        name = params.get("name")
        if not isinstance(name, str) or name not in schemas.BY_NAME:
            raise ProtocolError(INVALID_PARAMS, f"the tools are {', '.join(schemas.BY_NAME)}")
        from recall.mcp import tools  # most servers are never called

        caller = copy(self._caller)
        caller.thread = _meta_of(params).get("threadId")
        arguments = {} if params.get("arguments") is None else params["arguments"]
        text, is_error = await anyio.to_thread.run_sync(
            tools.answer,
            caller,
            self._only,
            name,
            arguments,
            abandon_on_cancel=True,
            limiter=self._limiter,
        )
        return {"content": [{"type": "text", "text": text}], "isError": is_error}


def _request_id(value: Any) -> str | int | None:
    return value if type(value) in (str, int) else None


def _id_in(unreadable: bytes) -> str | int | None:
    """A client waits until its id comes back. That stands before the parameters, or after them."""
    own = rb'\s*"id"\s*:\s*(-?\d{1,19}|"(?:[^"\\]|\\.)*")\s*'
    other = rb'\s*"\w+"\s*:\s*"[^"]*"\s*'
    match = re.match(rb"\s*\{(?:%b,)*%b[,}]" % (other, own), unreadable[:_END_KEPT])
    match = match or re.search(rb",%b(?:,%b)*\}\s*\Z" % (own, other), unreadable[-_END_KEPT:])
    try:
        return _request_id(match and json.loads(match[1]))
    except ValueError:
        return None


def _failure(number: str | int | None, error: ProtocolError) -> Json:
    """Unlike JSON-RPC, MCP has no null id: an unknown one is left out."""
    return {"jsonrpc": "2.0", **({} if number is None else {"id": number}), "error": error.body}
