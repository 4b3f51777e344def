"""Finding a secret that was recognised once wherever else it occurs, without keeping it.

What is kept of it is a keyed hash, its length, and two keyed bits for each of its first characters.
Those bits pick the few places in a text that are worth hashing.
"""

import re
from collections import defaultdict
from hashlib import blake2b, shake_256
from typing import NamedTuple
from urllib.parse import quote_from_bytes

import re2

from recall.privacy import secret_values
from recall.privacy.masking import MARKER, Found, Masker

_SHORTEST, _LONGEST = 6, 512
_MOST_KEPT = 2_000
# Words, names in code and short numbers mean something else in most places where they stand.
_ORDINARY = rb"[A-Z]?[a-z]{1,14}|[A-Za-z]{1,9}|[a-z_][A-Za-z_. -]{1,14}|[A-Z_]+|[\d.]{1,9}"

_NAME_OF_SECRET = rb"(?i)(?=.*(?:pass|pwd|secret|token|key))[a-z]+(?:[_.-][a-z]+)+(?:_?v?\d)?"
_CHANCE_LENGTH = 10  # a shorter value may happen to be part of a longer word or number
# The kinds that only a name shows. The others are mostly found by their shape anyway.
_SHAPELESS = ("secret", "password", "url-password", "custom")

# Masking a piece of a marker would garble it.
_IN_MARKER = rb"REDACTED|^[a-z0-9]+(?:-[a-z]+)?-(?:key|token|secret|auth|url|password)$"


class Trace(NamedTuple):
    start: str
    length: int
    digest: str
    kind: str


class KnownSecrets(Masker):
    """Those of one project. Paths are left as they are, since they are compared with typed ones."""

    def __init__(self, key: bytes, traces: list[Trace]) -> None:
        super().__init__()
        self.redact_path = str  # type: ignore[assignment]
        self.traces = traces
        self._key = key
        self._bits = bytes(b"abcd"[byte & 3] for byte in shake_256(key).digest(256))
        self._index()

    def _index(self) -> None:
        self._by_start = defaultdict(list)
        for trace in self.traces:
            self._by_start[trace.start.encode()].append(trace)
        self._starts = re2.compile(b"|".join(sorted(self._by_start)))  # RE2 merges neighbours

    def _digest(self, value: bytes) -> str:
        return blake2b(value, key=self._key, digest_size=8).hexdigest()

    def learn(self, values: dict[bytes, str]) -> list[str]:
        """Returns the digests of those that were new."""
        known = {trace.digest for trace in self.traces}
        values = {v: kind for v, kind in values.items() if _is_distinctive(v)}
        values |= {quote_from_bytes(value, "").encode(): kind for value, kind in values.items()}
        new = [
            Trace(value[: _SHORTEST + 2].translate(self._bits).decode(), len(value), digest, kind)
            for value, kind in values.items()
            if (digest := self._digest(value)) not in known
        ]
        if new:
            by_need = sorted([*self.traces, *new], key=lambda trace: trace.kind in _SHAPELESS)
            self.traces = by_need[-_MOST_KEPT:]
            self._index()
        return [trace.digest for trace in new]

    def only(self, digests: set[str]) -> "KnownSecrets":
        return KnownSecrets(self._key, [trace for trace in self.traces if trace.digest in digests])

    def find(self, text: bytes) -> list[Found]:
        hits, bits, at = [], text.translate(self._bits), -1
        while self.traces and (match := self._starts.search(bits, at + 1)):
            at = match.start()
            for size in range(_SHORTEST, _SHORTEST + 3):
                for _, length, digest, kind in self._by_start.get(bits[at : at + size], ()):
                    is_equal = self._digest(text[at : at + length]) == digest
                    if is_equal and (length >= _CHANCE_LENGTH or _is_whole(text, at, at + length)):
                        hits.append((at, at + length, kind))
        return hits

    def successor(self, old: bytes, new: bytes) -> dict[bytes, str]:
        """The value that an edit puts in a secret's place, if it does nothing else."""
        before, *after = re.split(MARKER, self.redact(old))
        if len(after) != 1 or not (new.startswith(before) and new.endswith(after[0])):
            return {}
        value = new[len(before) : len(new) - len(after[0])]
        is_secret = not re.search(rb"[\s(\[]|^\w+(?:\.[A-Za-z_]\w*)+$", value)
        return {value: "secret"} if is_secret and secret_values.is_typed_password(value) else {}


def _is_distinctive(value: bytes) -> bool:
    if not _SHORTEST <= len(value) <= _LONGEST:
        return False
    is_name = re.fullmatch(_ORDINARY, value) or re.fullmatch(_NAME_OF_SECRET, value)
    return not (is_name or re.search(_IN_MARKER, value))


def _is_whole(text: bytes, start: int, end: int) -> bool:
    before = text[max(0, start - 3) : start]  # an escape, or an option such as `-p`, is no word
    is_joined = before[-1:].isalnum() and not re.search(rb"[\\-]\w$|%\w\w$|[\d\[]m$", before)
    return not (is_joined or text[end : end + 1].isalnum())
