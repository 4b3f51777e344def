"""Text as lines, some of which may never have been seen."""

import re

BOM = "\ufeff"
# Stands for one line that no record shows. U+FFFF is not a character, so no file holds it.
UNSEEN = "\uffff\n"
MOST_UNSEEN = 1_000_000


def split(text: str) -> list[str]:
    """With their endings. Unlike `splitlines`, only a newline ends a line."""
    *whole, last = text.split("\n")
    lines = [f"{line}\n" for line in whole]
    return [*lines, last] if last else lines


def padded(lines: list[str], count: int) -> list[str]:
    """At least this many lines."""
    if len(lines) >= count:
        return lines
    ended = [*lines[:-1], lines[-1].removesuffix("\n") + "\n"] if lines else []
    return ended + [UNSEEN] * min(count - len(lines), MOST_UNSEEN)


def plain(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n")


def is_crlf(text: str) -> bool:
    return "\r\n" in text and text.count("\r\n") * 2 > text.count("\n")


def is_mixed(text: str) -> bool:
    return 0 < text.count("\r\n") < text.count("\n")


def styled_like(text: str, model: str | None) -> str:
    """Text from a client that hides CRLF and a BOM, with those that the model text has."""
    if not model:
        return text
    mark = BOM if model.startswith(BOM) or text.startswith(BOM) else ""
    bare, known = plain(text), plain(model)
    if bare == known:
        return mark + model.removeprefix(BOM)
    return mark + (bare.replace("\n", "\r\n") if is_crlf(model) else text.removeprefix(BOM))


def with_gaps_named(text: str, first_line: int = 1) -> str:
    """Each run of unseen lines becomes one line that says so."""
    if UNSEEN[0] not in text:
        return text
    pieces, line = [], first_line
    for piece in re.split(f"((?:{UNSEEN[0]}\r?\n)+)", text):
        count = piece.count("\n")
        is_gap = piece.startswith(UNSEEN[0])
        pieces.append(f"[lines {line}-{line + count - 1} were never seen]\n" if is_gap else piece)
        line += count
    return "".join(pieces)


def overlay(text: str, shown: str, first_line: int) -> tuple[str, bool]:
    """The text with a partial read laid over it, and whether the two agreed."""
    lines, new = split(text), split(shown)
    start = min(max(first_line, 1) - 1, len(lines) + MOST_UNSEEN)
    if not new:
        return text, True
    there = lines[start : start + len(new)]
    if all(old == UNSEEN or same(old, line) for old, line in zip(there, new, strict=False)):
        lines = padded(lines, start + len(new))
        for index, line in enumerate(new, start):
            if lines[index] == UNSEEN:
                lines[index] = line if index == len(lines) - 1 else _ended(line)
        return "".join(lines), True
    start, stop = _anchored(lines, new, start)
    lines = padded(lines, start)
    lines[start:stop] = [*new[:-1], _ended(new[-1])]
    return "".join(lines), False


def same(one: str, other: str) -> bool:
    return one == other or one.strip(f"{BOM}\r\n") == other.strip(f"{BOM}\r\n")


def _ended(line: str) -> str:
    return line.removesuffix("\n") + "\n"


def _anchored(lines: list[str], new: list[str], start: int) -> tuple[int, int]:
    """The lines that the new ones replace, going by where their first and last few are."""
    size = min(3, len(new))
    bare = [line.rstrip("\r\n") for line in lines]

    def nearest(wanted: list[str], expected: int, least: int) -> int:
        wanted = [line.rstrip("\r\n") for line in wanted]
        places = [at for at in range(least, len(bare)) if bare[at : at + size] == wanted]
        return min(places, key=lambda at: abs(at - expected), default=expected)

    start = start and nearest(new[:size], start, 0)
    return start, nearest(new[-size:], start + len(new) - size, start) + size
