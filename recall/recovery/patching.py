"""Applying unified diffs, and the patch language that has no line numbers."""

import re
from collections.abc import Callable
from typing import NamedTuple

from recall.recovery import lines
from recall.recovery.editing import Outcome, find_run, straightened
from recall.recovery.lines import UNSEEN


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


def apply_diff(text: str, diff: str, *, is_partial: bool) -> Outcome | None:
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
    return Outcome("".join(have), is_loose)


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


def apply_patch(text: str, patch: str) -> Outcome | None:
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
    return Outcome("".join(f"{line}\n" for line in have + appended), is_loose)


def _locate(have: list[str], wanted: list[str], start: int) -> int | None:
    for likeness in _LIKENESSES:
        found = find_run(list(map(likeness, have)), list(map(likeness, wanted)), start)
        if found is not None:
            return found
    return None
