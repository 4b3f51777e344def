"""What is done to text, beyond SQLite's tokeniser, so that parts of words can be found."""

import re
from functools import lru_cache

# Han, kana, Hangul and Thai: scripts that put no space between words, or none before endings.
UNSPACED = (
    "[\u0e01-\u0e30\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0002ffff]"
)
# The first bytes of those characters in UTF-8; bytes.translate looks for them at memory speed.
_NOT_UNSPACED_LEADS = bytes(set(range(256)) - {0xE0, *range(0xE3, 0xEE), 0xEF, 0xF0})

# Written to start at the capital, which lets the regex engine skip to the next one.
_CAMEL_TAIL = re.compile(rb"[A-Z](?:(?<=[a-z][A-Z])|(?<=[A-Z0-9][A-Z])(?=[a-z]{2}))[A-Za-z0-9]*")
_HUMP = re.compile(rb"[A-Z]+[0-9]*(?![a-z])|[A-Z][a-z0-9]*")
# Names that would otherwise be one bare letter.
SYMBOL_NAMES = {"c++": "cplusplus", "c#": "csharp", "f#": "fsharp"}
_LONGEST_IDENTIFIER = 48  # longer runs are base64 and hashes


def searchable(text: bytes) -> bytes:
    """The text as it is indexed. `getUserById` gains `UserById`, `ById`, `User` and so on."""
    tails = set(_CAMEL_TAIL.findall(text))
    if not text.isascii() and text.translate(None, _NOT_UNSPACED_LEADS):
        text = space_out(text.decode(errors="replace")).encode()
    extra = {word for tail in tails for word in _inner_words(tail)}
    for name, word in SYMBOL_NAMES.items():
        if name[-1].encode() in text and (name.encode() in text or name.upper().encode() in text):
            extra.add(word.encode())
    return b" ".join((text, *sorted(extra))) if extra else text


def space_out(text: str) -> str:
    """Each character of an unspaced script becomes a token; words are then found as phrases."""
    return text if text.isascii() else re.sub(UNSPACED, r" \g<0> ", text)


@lru_cache(maxsize=1 << 15)
def _inner_words(tail: bytes) -> tuple[bytes, ...]:
    if len(tail) > _LONGEST_IDENTIFIER:
        return ()
    humps = _HUMP.findall(tail)
    endings = [b"".join(humps[start:]) for start in range(len(humps) - 1)]
    return tuple(word for word in endings + humps if len(word) > 2)
