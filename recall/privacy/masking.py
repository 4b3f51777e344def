"""Replacing parts of a text with markers. Subclasses say which parts."""

import json
from functools import lru_cache
from typing import Any

import xxhash

Found = tuple[int, int, str]  # start, end and the kind of secret
MARKER = rb"\[REDACTED:[\w-]+\](?:~[0-9a-f]{6})?"


class Masker:
    """By itself it masks nothing."""

    def __init__(self) -> None:
        self.found: dict[bytes, str] = {}  # the values masked in texts so far, with their kinds
        # Paths and details recur from event to event.
        self.redact_path = lru_cache(maxsize=1024)(self._redact_path)
        self.redact_details = lru_cache(maxsize=1024)(self._redact_details)

    def find(self, text: bytes) -> list[Found]:
        return []

    def redact(self, text: bytes, *, is_secret_output: bool = False) -> bytes:
        """`is_secret_output` is for the text of what `secret_values.prints_secret` names."""
        return self.replace(text, self.find(text))

    def replace(self, text: bytes, hits: list[Found]) -> bytes:
        for start, end, name in sorted(hits, key=lambda hit: hit[0]):
            self.found.setdefault(text[start:end], name)
        return _marked(text, hits, is_identity=False)

    def redact_value(self, value: Any) -> Any:
        """The same data with every string in it redacted."""
        if isinstance(value, str):
            return self.redact(value.encode(errors="replace")).decode(errors="replace")
        if isinstance(value, list):
            return [self.redact_value(item) for item in value]
        if isinstance(value, dict):
            return {self.redact_value(key): self.redact_value(item) for key, item in value.items()}
        return value

    def _redact_path(self, path: str) -> str:
        """Each marker ends in a short hash of what it hides, so that two paths stay two."""
        data = path.encode(errors="replace")
        hits = self.find(data)
        return _marked(data, hits, is_identity=True).decode(errors="replace") if hits else path

    def _redact_details(self, details: str) -> str:
        """Value by value, so that it stays JSON. `to` is a moved file's new path."""
        data = json.loads(details)
        redacted = self.redact_value(data)
        if isinstance(data.get("to"), str):
            redacted["to"] = self.redact_path(data["to"])
        return details if redacted == data else json.dumps(redacted)


def _marked(text: bytes, hits: list[Found], is_identity: bool) -> bytes:
    """Hits that overlap become one marker."""
    if not hits:
        return text
    pieces, position = [], 0
    for start, end, name in sorted(hits, key=lambda hit: hit[0]):
        if start >= position:
            tag = f"~{xxhash.xxh32_hexdigest(text[start:end])[:6]}" if is_identity else ""
            pieces += [text[position:start], f"[REDACTED:{name}]{tag}".encode()]
        position = max(position, end)
    return b"".join([*pieces, text[position:]])
