"""Making stored text safe and short enough to show."""

import re

_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_ESCAPE_SEQUENCES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"


def sanitise(text: str) -> str:
    """The text without anything that a terminal would act on."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    text = re.sub(_ESCAPE_SEQUENCES, "", text).replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(_CONTROLS, "", text)


def escape_controls(json_text: str) -> str:
    """The same JSON, with the controls that JSON allows bare written as escapes."""
    if json_text.isprintable():
        return json_text
    return re.sub(_CONTROLS, lambda match: f"\\u{ord(match[0]):04x}", json_text)


def one_line(text: str, width: int) -> str:
    flat = " ".join(sanitise(text[: width * 20]).split())
    return flat if len(flat) <= width else flat[: width - 1].rstrip() + "…"


def with_blank_line(text: str) -> str:
    """The text, ready for another paragraph."""
    return text and text.removesuffix("\n") + "\n\n"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def fair_shares(needs: list[int], room: int) -> list[int]:
    """The room divided evenly, except that none gets more than it needs."""
    shares = [0] * len(needs)
    for done, at in enumerate(sorted(range(len(needs)), key=needs.__getitem__)):
        shares[at] = max(0, min(needs[at], room // (len(needs) - done)))
        room -= shares[at]
    return shares
