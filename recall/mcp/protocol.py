"""MCP's methods, for the revisions that begin with a handshake and for the stateless one."""

from typing import Any

from recall import __version__
from recall.mcp import schemas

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


def meta_of(params: Json) -> Json:
    meta = params.get("_meta")
    return meta if isinstance(meta, dict) else {}


def is_stateless(method: str, params: Json, has_shaken_hands: bool) -> bool:
    """Which era a request belongs to. Raises if it names a revision that is not spoken here."""
    meta = meta_of(params)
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


def result_of(method: str, params: Json, stateless: bool) -> Json:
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


def as_stateless(result: Json) -> Json:
    return {**result, "resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
