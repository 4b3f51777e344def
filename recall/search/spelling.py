"""Repairing words that occur nowhere in history, where one slip of the finger explains it."""

import re

from recall.store import postings
from recall.store.database import Store

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MOST_REPAIRS = 3
# Shorter words have too many real neighbours. Quoted text, prefixes and names are taken as typed.
_QUOTED_OR_WORD = r'"[^"]*"|(?<!\S)([A-Za-z][a-z]{4,23})(?=[?!.,;:]?(?!\S))'


def repair(store: Store, text: str) -> str:
    repairs: dict[str, str] = {}

    def mended(match: re.Match[str]) -> str:
        word = match[1]
        if word and word not in repairs and len(repairs) < _MOST_REPAIRS:  # noqa: SIM102
            if not postings.occurs(store, f'"{word}"'):
                repairs[word] = _likeliest(store, word.lower()) or word
        return repairs.get(word, match[0])

    return re.sub(_QUOTED_OR_WORD, mended, text)


def _likeliest(store: Store, word: str) -> str | None:
    candidates = _neighbours(word)
    stems = postings.stems(store, " ".join(candidates))
    for table in ("prose", "tools"):
        if counts := postings.frequencies(store, table, set(stems)):
            best = max(counts, key=counts.__getitem__)
            return candidates[stems.index(best)]
    return None


def _neighbours(word: str) -> list[str]:
    """One edit away, with the likelier slips first. The first letter is seldom the wrong one."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word) + 1)]
    swapped = [head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1]
    completed = [head + letter + tail for head, tail in cuts for letter in _LETTERS]
    trimmed = [head + tail[1:] for head, tail in cuts if tail]
    changed = [head + letter + tail[1:] for head, tail in cuts if tail for letter in _LETTERS]
    return swapped + completed + trimmed + (changed if len(word) > 6 else [])
