"""Words as they are typed: repairing a slip of the finger, and completing an unfinished word."""

import re
from collections import Counter
from itertools import product
from typing import NamedTuple

from recall.search import query as queries
from recall.search import snippets
from recall.search.snippets import Span
from recall.store.database import Store
from recall.store.index import fulltext

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_MOST_REPAIRS = 3
# Shorter words have too many real neighbours. Quoted text, prefixes and names are taken as typed.
_QUOTED_OR_WORD = r'"[^"]*"|(?<!\S)([A-Za-z][a-z]{4,23})(?=[?!.,;:]?(?!\S))'

# A shorter prefix starts too many words to tell anything.
_LAST_WORD = r"(?<![^\W_])[A-Za-z\xc0-\u052f][0-9A-Za-z\xc0-\u052f]{2,}$"


def repair(store: Store, text: str) -> str:
    repairs: dict[str, str] = {}

    def repaired(match: re.Match[str]) -> str:
        word = match[1]
        if word and word not in repairs and len(repairs) < _MOST_REPAIRS:  # noqa: SIM102
            if not fulltext.occurs(store, f'"{word}"'):
                repairs[word] = _likeliest(store, word.lower()) or word
        return repairs.get(word, match[0])

    return re.sub(_QUOTED_OR_WORD, repaired, text)


def _likeliest(store: Store, word: str) -> str | None:
    candidates = _neighbours(word)
    stems = fulltext.stems(store, " ".join(candidates))
    for table in ("prose", "tools"):
        if counts := fulltext.frequencies(store, table, set(stems)):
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


def widened(store: Store, text: str) -> str:
    """The query, with a last word that also matches whatever it may become."""
    last = re.search(_LAST_WORD, text)
    if not last or last[0].lower() in queries.STOP_WORDS or text.count('"') % 2:
        return text
    # What starts no word is left as it is, for the repair of spelling.
    return f"{text}*" if fulltext.occurs(store, queries.parse(f"{last[0]}*").terms[0]) else text


def settled(store: Store, text: str) -> str:
    """The query after a pause in typing, when a last word that exists is probably meant."""
    last = re.search(_LAST_WORD, text)
    return text if last and fulltext.occurs(store, f'"{last[0]}"') else widened(store, text)


class Terms(NamedTuple):
    """What to highlight for a query."""

    text: str = ""
    stems: tuple[str, ...] = ()

    @classmethod
    def of(cls, store: Store, text: str) -> "Terms":
        text = repair(store, text)
        return cls(text, tuple(queries.highlights(store, queries.parse(text))))

    def marks(self, text: str) -> list[Span]:
        return snippets.find_marks(text, list(self.stems))

    def events(self, store: Store, among: set[int]) -> set[int]:
        """Those of the events that hold over half as many of the words as the best one does."""
        query = queries.parse(self.text)
        held: Counter[int] = Counter()
        for term, table in product(query.required or query.terms, ("prose", "tools")):
            held.update(among.intersection(fulltext.rows_matching(store, table, term)))
        most = max(held.values(), default=0)
        return {row for row, count in held.items() if 2 * count > most}
