"""Adding to a text, before it is indexed, the words that hide inside other words."""

import re
from functools import lru_cache

from recall.store.terms import SYMBOL_NAMES, space_out

# The first bytes of `terms.UNSPACED` in UTF-8; bytes.translate looks for them at memory speed.
_NOT_UNSPACED_LEADS = bytes(set(range(256)) - {0xE0, *range(0xE3, 0xEE), 0xEF, 0xF0})

# Matched against each byte's class rather than the byte. A pattern that starts with one fixed
# character lets the regex engine skip straight to the next.
_CLASSES = bytes(
    ord("A" if byte.isupper() else "a" if byte.islower() else "0" if byte.isdigit() else " ")
    for byte in (bytes([number]) for number in range(256))
)
_CAMEL_TAIL = re.compile(rb"A(?:(?<=aA)|(?<=[A0]A)(?=aa))[Aa0]*")
_SYMBOL_ENDS = (re.compile(rb"\+\+(?<=([cC]\+\+))"), re.compile(rb"#(?<=([cCfF]#))"))
_HUMP = re.compile(rb"[A-Z]+[0-9]*(?![a-z])|[A-Z][a-z0-9]*")
_LONGEST_IDENTIFIER = 48  # longer runs are base64 and hashes


def searchable(text: bytes) -> bytes:
    """The text as it is indexed. `getUserById` gains `UserById`, `ById`, `User` and so on."""
    tails = {
        text[tail.start() : tail.end()] for tail in _CAMEL_TAIL.finditer(text.translate(_CLASSES))
    }
    if not text.isascii() and text.translate(None, _NOT_UNSPACED_LEADS):
        text = space_out(text.decode(errors="replace")).encode()
    extra = {word for tail in tails for word in _inner_words(tail)}
    for pattern in _SYMBOL_ENDS:
        extra.update(SYMBOL_NAMES[name.lower().decode()].encode() for name in pattern.findall(text))
    return b" ".join((text, *sorted(extra))) if extra else text


@lru_cache(maxsize=1 << 15)
def _inner_words(tail: bytes) -> tuple[bytes, ...]:
    if len(tail) > _LONGEST_IDENTIFIER:
        return ()
    humps = _HUMP.findall(tail)
    endings = [b"".join(humps[start:]) for start in range(len(humps) - 1)]
    return tuple(word for word in endings + humps if len(word) > 2)
