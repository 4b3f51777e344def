"""Applying edits, unified diffs and patches, as forgivingly as agents' own tools do."""

import re
from collections.abc import Callable
from typing import NamedTuple

from recall.recovery import lines
from recall.recovery.lines import UNSEEN

_STRAIGHTENED = str.maketrans("“”„‘’‚‐‑‒–—−\u00a0", "\"\"\"'''------ ")


class Edited(NamedTuple):
    text: str
    is_loose: bool = False  # the change fitted only roughly


class Hunk(NamedTuple):
    start: int  # from 0, in the text before the diff
    old: list[str]
    new: list[str]
    new_start: int  # from 1, in the text after the diff


class Chunk(NamedTuple):
    seek: list[str]  # lines to find first
    old: list[str]  # without endings
    new: list[str]
    at_end: bool = False


def hunks_of(diff: str) -> list[Hunk]:
    hunks: list[Hunk] = []
    old_left = new_left = 0
    sides: list[list[str]] = []
    for line in lines.split(diff):
        if header := re.match(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@", line):
            old_left, new_left = int(header[2] or 1), int(header[4] or 1)
            hunks.append(Hunk(max(0, int(header[1]) - bool(old_left)), [], [], int(header[3])))
        elif line.startswith("\\"):
            for side in sides:
                side[-1] = side[-1].removesuffix("\n")
        elif old_left > 0 or new_left > 0:
            old, new = hunks[-1].old, hunks[-1].new
            sides = {"-": [old], "+": [new]}.get(line[0], [old, new])
            old_left -= line[0] != "+"
            new_left -= line[0] != "-"
            for side in sides:
                side.append(line[1:].removesuffix("\n") + "\n")
    return hunks


def sides_of(diff: str) -> tuple[str, str]:
    """All that a diff shows of the text before it, and after."""
    hunks = hunks_of(diff)
    return "".join("".join(h.old) for h in hunks), "".join("".join(h.new) for h in hunks)


def new_line_number(diff: str, line: int) -> int | None:
    """Where in the file a line of the second of `sides_of` is."""
    for hunk in hunks_of(diff):
        if line <= len(hunk.new):
            return hunk.new_start + line - 1
        line -= len(hunk.new)
    return None


def apply_diff(text: str, diff: str, *, is_partial: bool) -> Edited | None:
    """In a partial text, a diff also fills in the lines that it shows."""
    have, is_loose, shift = lines.split(text), False, 0
    for hunk in hunks_of(diff):
        start, size = max(0, hunk.start + shift), len(hunk.old)
        if is_partial:
            have = lines.padded(have, start + size)
        there = have[start : start + size]
        if len(there) != size or not all(map(_fits, there, hunk.old)):
            bare = [line.strip() for line in have]
            found = find_run(bare, [line.strip() for line in hunk.old], 0)
            if found is None:
                return None
            shift, start, is_loose = shift + found - start, found, True
        elif not is_partial and lines.is_crlf("".join(hunk.old)) and "\r" not in text:
            # The diff shows endings that the earlier copy hid.
            have = [line.replace("\r\n", "\n").replace("\n", "\r\n") for line in have]
        have[start : start + size] = hunk.new
        shift += len(hunk.new) - size
    return Edited("".join(have), is_loose)


def _fits(have: str, wanted: str) -> bool:
    return have == UNSEEN or lines.same(have, wanted)


def chunks_of(patch: str) -> list[Chunk]:
    chunks = [Chunk([], [], [])]
    for line in patch.removesuffix("\n").split("\n"):
        line = line.removesuffix("\r")
        if line.startswith("@@"):
            if chunks[-1].old or chunks[-1].new:
                chunks.append(Chunk([], [], []))
            if line[2:].strip():
                chunks[-1].seek.append(line[3:])
        elif line.startswith("*** End of File"):
            chunks[-1] = chunks[-1]._replace(at_end=True)
        else:
            if not line.startswith("+"):
                chunks[-1].old.append(line[1:])
            if not line.startswith("-"):
                chunks[-1].new.append(line[1:])
    return [chunk for chunk in chunks if chunk.old or chunk.new]


# From strict to forgiving, as the patch tools try them.
_LIKENESSES: tuple[Callable[[str], str], ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda line: straightened(line).strip(lines.BOM).strip(),
)


def apply_patch(text: str, patch: str) -> Edited | None:
    have = text.removesuffix("\n").split("\n") if text else []
    position, is_loose, appended = 0, False, []
    for chunk in chunks_of(patch) if patch.strip() else ():
        for line in chunk.seek:
            if (sought := _locate(have, [line], position)) is None:
                return None
            position = sought + 1
        old, new = chunk.old, chunk.new
        if not old:
            appended += new
            continue
        first = max(position, len(have) - len(old)) if chunk.at_end else position
        start = _locate(have, old, first)
        if start is None and len(old) > 1 and not old[-1]:
            # A blank last line may only stand for the file's final newline.
            old, new = old[:-1], new[:-1] if new and not new[-1] else new
            start = _locate(have, old, position)
        if start is None:
            return None
        is_loose = is_loose or have[start : start + len(old)] != old
        have[start : start + len(old)] = new
        position = start + len(new)
    return Edited("".join(f"{line}\n" for line in have + appended), is_loose)


def _locate(have: list[str], wanted: list[str], start: int) -> int | None:
    for likeness in _LIKENESSES:
        found = find_run(list(map(likeness, have)), list(map(likeness, wanted)), start)
        if found is not None:
            return found
    return None


def straightened(text: str) -> str:
    """Of the same length, with ASCII for typographic quotes, dashes and spaces."""
    return text if text.isascii() else text.translate(_STRAIGHTENED)


def replace(
    text: str, old: str, new: str, *, everywhere: bool = False, takes_newline: bool = False
) -> Edited | None:
    """None if nothing in the text resembles `old`."""
    if "\r\n" in text and "\r" not in old + new and not (lines.is_mixed(text) and old in text):
        bare = text.replace("\r\n", "\n")
        outcome = _replace(bare, old, new, everywhere, takes_newline)
        is_loose = lines.is_mixed(text)
        return outcome and Edited(outcome.text.replace("\n", "\r\n"), outcome.is_loose or is_loose)
    return _replace(text, old, new, everywhere, takes_newline)


def _replace(text: str, old: str, new: str, everywhere: bool, takes_newline: bool) -> Edited | None:
    if old not in text and "\r" not in text:
        old, new = lines.plain(old), lines.plain(new)
    if takes_newline and f"{old}\n" in text:
        old += "\n"
    if old in text:
        return Edited(text.replace(old, new, -1 if everywhere else 1))
    if (start := straightened(text).find(straightened(old))) >= 0:
        found = text[start : start + len(old)]
        return Edited(text.replace(found, _curled_like(new, found), -1 if everywhere else 1), True)
    return _replace_lines(text, old, new)


def replace_together(text: str, pairs: list[tuple[str, str]]) -> Edited | None:
    """Each `old` is looked for in the text as it is now. The last is replaced first."""
    bare = lines.plain(text)
    is_loose = False
    for old, new in sorted(pairs, key=lambda pair: -bare.find(lines.plain(pair[0]))):
        outcome = replace(text, old, new)
        if outcome is None:
            return None
        text, is_loose = outcome.text, is_loose or outcome.is_loose
    return Edited(text, is_loose)


def _curled_like(new: str, found: str) -> str:
    for straight, opening, closing in ('"“”', "'‘’"):
        if opening in found or closing in found:
            new = re.sub(rf"(?<![^\s(\[{{]){straight}", opening, new).replace(straight, closing)
    return new


def _replace_lines(text: str, old: str, new: str) -> Edited | None:
    """Match whole lines, whatever their spacing."""
    have = lines.split(text)
    wanted = [" ".join(straightened(line).split()) for line in lines.split(old)]
    start = find_run([" ".join(straightened(line).split()) for line in have], wanted, 0)
    if start is None or not any(wanted):
        return None
    stop = start + len(wanted)
    if not old.endswith("\n") and have[stop - 1].endswith("\n"):
        new += "\n"
    return Edited("".join([*have[:start], new, *have[stop:]]), True)


def find_run(have: list[str], wanted: list[str], start: int) -> int | None:
    """Where these lines, which have no endings, first follow one another from `start` on."""
    rest = "\n".join(["", *have[start:], ""])
    found = rest.find("\n".join(["", *wanted, ""]))
    return None if found < 0 else start + rest.count("\n", 0, found)
