"""The labelled texts of tests/secrets, one a line, filled with invented values.

⏎ is a line break, «kind» a secret and ‹kind› a harmless value. A kind is `pw`, `word`, `uuid`,
an alphabet with a length such as `hex32`, `=` with a literal, or `64=` with a text to encode.
"""

import base64
import random
import re
import string
import uuid

from support.home import REPOSITORY

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {"hex": "0123456789abcdef", "an": _ALNUM, "b": _ALNUM + "+/", "url": _ALNUM + "-_"}
_WORDS = ["marble", "falcon", "tundra", "pepper", "walnut", "harbor", "quartz", "meadow"]


def _invent(kind, chance):
    pick = chance.choice
    if kind.startswith("="):
        return kind[1:]
    if kind.startswith("64="):
        plain = re.sub(r"~(\w+)~", lambda inner: _invent(inner[1], chance), kind[3:])
        return base64.b64encode(plain.encode()).decode()
    if kind == "uuid":
        return str(uuid.UUID(int=chance.getrandbits(128), version=4))
    if kind == "word":
        return pick(_WORDS) + pick(_WORDS)
    if kind == "pw":
        word, number = pick(_WORDS), chance.randrange(10, 9999)
        endings = ["", "!", "!ab", "#x", "@Q", "_z"]
        return f"{pick([word, word.title()])}{number}{pick(endings)}"
    alphabet, length, padding = re.fullmatch(r"([a-z]+)(\d+)(=*)", kind).groups()
    middle = chance.choices(_ALPHABETS[alphabet], k=int(length) - 2)
    return "".join([pick("abcdef"), *middle, pick("0123456789"), padding])


def cases(name, seed=0):
    """Each text, and how it should read with `█` for a marker."""
    chance = random.Random(seed)
    for line in (REPOSITORY / "tests/secrets" / f"{name}.txt").read_text().splitlines():
        text = expected = ""
        for piece in re.split("(«.*?»|‹.*?›)", line.replace("⏎", "\n")):
            value = _invent(piece[1:-1], chance) if piece.startswith(("«", "‹")) else piece
            text += value
            expected += "█" if piece.startswith("«") else value
        yield text, expected


def mistakes(redact, name, seed=0):
    """The secrets that are not masked exactly, and the look-alikes that are changed."""
    missed, masked = [], []
    for text, expected in cases(name, seed):
        if re.sub(r"\[REDACTED:[\w-]+\]", "█", redact(text)) != expected:
            (missed if "█" in expected else masked).append(redact(text))
    return missed, masked
