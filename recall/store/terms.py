"""What the index and queries must agree on, beyond SQLite's tokeniser."""

import re

# Han, kana, Hangul and Thai: scripts that put no space between words, or none before endings.
UNSPACED = (
    "[\u0e01-\u0e30\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0002ffff]"
)
# Names that would otherwise be one bare letter.
SYMBOL_NAMES = {"c++": "cplusplus", "c#": "csharp", "f#": "fsharp"}


def space_out(text: str) -> str:
    """Each character of an unspaced script becomes a token; words are then found as phrases."""
    return text if text.isascii() else re.sub(UNSPACED, r" \g<0> ", text)
