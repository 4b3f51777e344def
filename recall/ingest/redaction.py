"""Replacing secrets with [REDACTED:<type>]. RE2 keeps the time linear on any input."""

from typing import Any

import re2

from recall.ingest.secret_rules import RULES


def _options() -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1  # secrets are ASCII, and it halves the automaton
    options.max_mem = 64 << 20
    return options


class Redactor:
    def __init__(self) -> None:
        # One pass says which rules occur at all; nearly always none does.
        self._gate = re2.Set.SearchSet(_options())
        for rule in RULES:
            self._gate.Add(rule.pattern.encode())
        self._gate.Compile()
        self._compiled: dict[int, Any] = {}

    def redact(self, text: bytes) -> bytes:
        for index in sorted(self._gate.Match(text) or ()):
            text = self._apply(index, text)
        return text

    def redact_value(self, value: Any) -> Any:
        """The same data with every string in it redacted."""
        if isinstance(value, str):
            return self.redact(value.encode(errors="replace")).decode(errors="replace")
        if isinstance(value, list):
            return [self.redact_value(item) for item in value]
        if isinstance(value, dict):
            return {self.redact_value(key): self.redact_value(item) for key, item in value.items()}
        return value

    def _apply(self, index: int, text: bytes) -> bytes:
        rule = RULES[index]
        if index not in self._compiled:
            self._compiled[index] = re2.compile(rule.pattern.encode(), _options())
        pieces, position = [], 0
        for match in self._compiled[index].finditer(text):
            start, end = match.span(1)
            pieces += [text[position:start], f"[REDACTED:{rule.name}]".encode()]
            position = end
        return b"".join([*pieces, text[position:]])
