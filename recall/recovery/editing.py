"""Replacing one piece of text with another, as forgivingly as agents' edit tools do."""

import re
from typing import NamedTuple

from recall.recovery import lines

_STRAIGHTENED = str.maketrans("“”„‘’‚‐‑‒–—−\u00a0", "\"\"\"'''------ ")


class Outcome(NamedTuple):
    text: str
    is_loose: bool = False  # the change fitted only roughly


def straightened(text: str) -> str:
    """Of the same length, with ASCII for typographic quotes, dashes and spaces."""
    return text if text.isascii() else text.translate(_STRAIGHTENED)


def replace(
    text: str, old: str, new: str, *, everywhere: bool = False, takes_newline: bool = False
) -> Outcome | None:
    """None if nothing in the text resembles `old`."""
    if "\r\n" in text and "\r" not in old + new and not (lines.is_mixed(text) and old in text):
        bare = text.replace("\r\n", "\n")
        outcome = _replace(bare, old, new, everywhere, takes_newline)
        is_loose = lines.is_mixed(text)
        return outcome and Outcome(outcome.text.replace("\n", "\r\n"), outcome.is_loose or is_loose)
    return _replace(text, old, new, everywhere, takes_newline)


def _replace(
    text: str, old: str, new: str, everywhere: bool, takes_newline: bool
) -> Outcome | None:
    if old not in text and "\r" not in text:
        old, new = lines.plain(old), lines.plain(new)
    if takes_newline and f"{old}\n" in text:
        old += "\n"
    if old in text:
        return Outcome(text.replace(old, new, -1 if everywhere else 1))
    if (start := straightened(text).find(straightened(old))) >= 0:
        found = text[start : start + len(old)]
        return Outcome(text.replace(found, _curled_like(new, found), -1 if everywhere else 1), True)
    return _replace_lines(text, old, new)


def replace_together(text: str, pairs: list[tuple[str, str]]) -> Outcome | None:
    """Each `old` is looked for in the text as it is now. The last is replaced first."""
    bare = lines.plain(text)
    is_loose = False
    for old, new in sorted(pairs, key=lambda pair: -bare.find(lines.plain(pair[0]))):
        outcome = replace(text, old, new)
        if outcome is None:
            return None
        text, is_loose = outcome.text, is_loose or outcome.is_loose
    return Outcome(text, is_loose)


def _curled_like(new: str, found: str) -> str:
    for straight, opening, closing in ('"“”', "'‘’"):
        if opening in found or closing in found:
            new = re.sub(rf"(?<![^\s(\[{{]){straight}", opening, new).replace(straight, closing)
    return new


def _replace_lines(text: str, old: str, new: str) -> Outcome | None:
    """Match whole lines, whatever their spacing."""
    have = lines.split(text)
    wanted = [" ".join(straightened(line).split()) for line in lines.split(old)]
    start = find_run([" ".join(straightened(line).split()) for line in have], wanted, 0)
    if start is None or not any(wanted):
        return None
    stop = start + len(wanted)
    if not old.endswith("\n") and have[stop - 1].endswith("\n"):
        new += "\n"
    return Outcome("".join([*have[:start], new, *have[stop:]]), True)


def find_run(have: list[str], wanted: list[str], start: int) -> int | None:
    """Where these lines, which have no endings, first follow one another from `start` on."""
    rest = "\n".join(["", *have[start:], ""])
    found = rest.find("\n".join(["", *wanted, ""]))
    return None if found < 0 else start + rest.count("\n", 0, found)
