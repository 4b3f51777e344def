"""Queries that are still being typed, and the places that they match."""

import re
from collections import Counter
from itertools import product
from typing import NamedTuple

from recall.search import query as queries
from recall.search import snippets, spelling
from recall.search.snippets import Span
from recall.store import postings
from recall.store.database import Store

# A shorter prefix starts too many words to tell anything.
_LAST_WORD = r"(?<![^\W_])[A-Za-z\xc0-\u052f][0-9A-Za-z\xc0-\u052f]{2,}$"


def widened(store: Store, text: str) -> str:
    """The query, with a last word that also matches whatever it may become."""
    last = re.search(_LAST_WORD, text)
    if not last or last[0].lower() in queries.STOP_WORDS or text.count('"') % 2:
        return text
    # What starts no word is left as it is, for the repair of spelling.
    return f"{text}*" if postings.occurs(store, queries.parse(f"{last[0]}*").terms[0]) else text


def settled(store: Store, text: str) -> str:
    """The query after a pause in typing, when a last word that exists is probably meant."""
    last = re.search(_LAST_WORD, text)
    return text if last and postings.occurs(store, f'"{last[0]}"') else widened(store, text)


class Terms(NamedTuple):
    """What to highlight for a query."""

    text: str = ""
    stems: tuple[str, ...] = ()

    @classmethod
    def of(cls, store: Store, text: str) -> "Terms":
        text = spelling.repair(store, text)
        return cls(text, tuple(queries.highlights(store, queries.parse(text))))

    def marks(self, text: str) -> list[Span]:
        return snippets.find_marks(text, list(self.stems))

    def events(self, store: Store, among: set[int]) -> set[int]:
        """Those of the events that hold over half as many of the words as the best one does."""
        query = queries.parse(self.text)
        held: Counter[int] = Counter()
        for term, table in product(query.required or query.terms, ("prose", "tools")):
            held.update(among.intersection(postings.matching(store, table, term)))
        most = max(held.values(), default=0)
        return {row for row, count in held.items() if 2 * count > most}
