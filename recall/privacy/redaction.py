"""Replacing secrets with [REDACTED:<type>]. RE2 keeps the time linear on any input."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import re2

from recall import settings
from recall.caller import Caller
from recall.errors import RecallError
from recall.privacy import secret_layouts, secret_values
from recall.privacy.masking import MARKER, Found, Masker
from recall.privacy.secret_rules import RULES, Rule

_CONTEXT_BYTES = 48
_ESCAPE_REACH = 200
# What can stand in the middle of a secret: colours, a continued line, and escaped characters.
# Each branch starts with a plain character, which lets `re` skip ahead to the next one.
_ESCAPE = (
    rb"\x1b\[[0-9;]*[mK]|\\(?:(?:u001[bB]|x1b|033)\[[0-9;]*[mK]|\r?\n|(/)|u00([2-7][0-9a-fA-F]))"
    rb"|%(2[BbDdEeFf]|3[AaDd]|40|5[Ff])"
)
_WRAPPED_REST = rb"(?:\r?\n|\\n) *([\w-]{6,})(?![\w-]*[=:(./])"


class Redactor(Masker):
    """Applies the built-in rules and, given a caller, their own patterns."""

    def __init__(self, caller: Caller | None = None) -> None:
        super().__init__()
        # One pass says which rules may occur at all; nearly always none does.
        self._gate = re2.Set.SearchSet(_options())
        for rule in RULES:
            self._gate.Add((rule.hint or rule.pattern).encode())
        self._gate.Add(_ESCAPE)
        self._gate.Compile()
        self._compiled: dict[int, Any] = {}
        self._user_patterns = user_patterns(caller) if caller else []

    def find(self, text: bytes) -> list[Found]:
        candidates = self._gate.Match(text)
        if not (candidates or self._user_patterns):
            return []
        hits = list(self._hits(text, candidates or []))
        if candidates and len(RULES) in candidates:
            hits += self._escaped_hits(text)
        return hits

    def redact(self, text: bytes, *, is_secret_output: bool = False) -> bytes:
        hits = self.find(text)
        if is_secret_output:
            hits += [(start, end, "secret") for start, end in secret_layouts.bare_values(text)]
        return self.replace(text, hits)

    def _hits(self, text: bytes, candidates: list[int]) -> Iterator[Found]:
        for index in sorted(set(candidates) - {len(RULES)}):
            if index not in self._compiled:
                self._compiled[index] = re2.compile(RULES[index].pattern.encode(), _options())
            for start, end, name in _rule_hits(RULES[index], self._compiled[index], text):
                if not RULES[index].is_encoded or self._encodes_secret(text[start:end]):
                    yield start, end, name
        for pattern in self._user_patterns:
            yield from _user_hits(pattern, text)

    def _encodes_secret(self, value: bytes) -> bool:
        plain = secret_layouts.decoded(value)
        return any(self._hits(plain, self._gate.Match(plain) or []))

    def _escaped_hits(self, text: bytes) -> Iterator[Found]:
        for first, last in _around_escapes(text):
            for start, end, name in self._unescaped_hits(text[first:last]):
                yield first + start, first + end, name

    def _unescaped_hits(self, text: bytes) -> Iterator[Found]:
        """Hits in the text as it reads without its escapes, placed back in the original."""
        plain, position = bytearray(), 0
        ends, shifts = [0], [0]  # from each of `ends` on, the original lies `shifts` further right
        for escape in re.finditer(_ESCAPE, text):
            code = escape[2] or escape[3]
            plain += text[position : escape.start()]
            plain += bytes([int(code, 16)]) if code else escape[1] or b""
            position = escape.end()
            ends.append(len(plain))
            shifts.append(position - len(plain))
        unescaped = bytes(plain + text[position:])

        def original(offset: int) -> int:
            return offset + shifts[bisect_right(ends, offset) - 1]

        for start, end, name in self._hits(unescaped, self._gate.Match(unescaped) or []):
            yield original(start), original(end), name


def shared_redactor(caller: Caller) -> Redactor:
    """Compiled once for as long as the caller's patterns stay the same."""
    return _redactor_for(caller, tuple(settings.redaction_patterns(caller).values()))


@lru_cache(maxsize=1)
def _redactor_for(caller: Caller, _: tuple[str, ...]) -> Redactor:
    return Redactor(caller)


def user_patterns(caller: Caller) -> list[Any]:
    """`redact.patterns` of the settings, compiled."""
    compiled: list[Any] = []
    for name, pattern in settings.redaction_patterns(caller).items():
        options = re2.Options()
        options.log_errors = False
        try:
            compiled.append(re2.compile(pattern.encode(), options))
        except re2.error as error:
            reason = error.args[0].decode(errors="replace").partition(":")[0]
            raise RecallError(f"{name} is not valid RE2 syntax ({reason}). Fix it.") from error
        if compiled[-1].search(b""):
            raise RecallError(f"{name} matches even an empty text. Make it more specific.")
    return compiled


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # secrets are ASCII, and it halves the automaton
    options.max_mem = 64 << 20
    return options


def _around_escapes(text: bytes) -> Iterator[tuple[int, int]]:
    """The lines near escapes, so that one escape does not have a long text searched twice."""
    if b"PRIVATE KEY" in text:
        yield 0, len(text)
        return
    escapes, first, last, position = re2.compile(_ESCAPE, _options()), 0, 0, 0
    while last < len(text) and (escape := escapes.search(text, position)):
        start = text.rfind(b"\n", 0, max(0, escape.start() - _ESCAPE_REACH)) + 1
        if start > last:
            yield first, last
            first = start
        position = escape.end() + _ESCAPE_REACH
        last = text.find(b"\n", position + _ESCAPE_REACH) + 1 or len(text)
        position = max(position, last - _ESCAPE_REACH)
    yield first, last


def _span(match: Any) -> tuple[int, int]:
    span: tuple[int, int] = match.span(match.lastindex or 0)
    return span


def _rule_hits(rule: Rule, pattern: Any, text: bytes) -> Iterator[Found]:
    if rule.finds:
        yield from ((start, end, rule.name) for start, end in rule.finds(pattern, text))
        return
    for match in pattern.finditer(text):
        start, end = _span(match)
        before = text[max(0, start - _CONTEXT_BYTES) : start]
        if rule.accepts is None or rule.accepts(text[start:end], before):
            yield start, _wrapped_end(pattern, text, end) if rule.may_wrap else end, rule.name


def _wrapped_end(pattern: Any, text: bytes, end: int) -> int:
    """Where a token really ends, if a terminal has wrapped it onto the next line."""
    rest = re.compile(_WRAPPED_REST).match(text, end)
    if rest and secret_values.looks_random(rest[1]) and not pattern.search(rest[1]):
        return rest.end()
    return end


def _user_hits(pattern: Any, text: bytes) -> Iterator[Found]:
    """Earlier markers are passed over, so that redacting twice changes nothing."""
    if not pattern.search(text):
        return
    edges = [0, *(edge for marker in re.finditer(MARKER, text) for edge in marker.span())]
    for first, last in zip(edges[::2], [*edges[1::2], len(text)], strict=True):
        for match in pattern.finditer(text, first, last):
            start, end = match.span(pattern.groupindex.get(b"secret", 0))
            if start < end:
                yield start, end, "custom"
