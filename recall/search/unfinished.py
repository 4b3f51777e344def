"""Queries that are still being typed, and the places that they match."""

import re
from collections import Counter
from itertools import product
from typing import NamedTuple

from recall.search import query as queries
from recall.search import snippets, spelling
from recall.search.snippets import Snippet, Span
from recall.store import postings
from recall.store.database import Store

# A shorter prefix starts too many words to tell anything.
_LAST_WORD = r"(?<![^\W_])[A-Za-z\xc0-\u052f][0-9A-Za-z\xc0-\u052f]{2,}$"
# The index holds stems, so `configurat*` misses `configuration`, which is `configur` there.
_ENDINGS = "g ng ing d ed e n on ion tion y ly ty ity t nt ent ce le ble"


def widened(store: Store, text: str) -> str:
    """The query, with a last word that also matches whatever it may become."""
    last = re.search(_LAST_WORD, text)
    if not last or last[0].lower() in queries.STOP_WORDS or text.count('"') % 2:
        return text
    word = last[0]
    choices = [f"{word}*"] if postings.occurs(store, f'"{word}"*') else []
    root = "".join(postings.stems(store, word))
    endings = _ENDINGS.split()
    stems = postings.stems(store, " ".join(word + ending for ending in endings))
    shorter = {s: e for s, e in zip(stems, endings, strict=False) if not s.startswith(root)}
    known = [word + e for e in shorter.values() if postings.occurs(store, f'"{word}{e}"')]
    start = text[: last.start()]
    if start[-1:].strip():  # the end of a name such as `retry_cou`, where `|` would split it
        return f"{text}*" if choices or not known else start + known[0]
    # What starts no word is left as it is, for the repair of spelling.
    return start + ("|".join(choices + known) or word)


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
        return cls(text, tuple(postings.stems(store, queries.words_of(queries.parse(text)))))

    def marks(self, text: str) -> list[Span]:
        """They may overlap."""
        marks = snippets.find_marks(text, list(self.stems))
        for prefix in re.findall(r"([^\W_]+)\*", self.text):
            starts = re.finditer(rf"(?<![^\W_]){prefix}[^\W_]*", text, re.IGNORECASE)
            marks += [match.span() for match in starts]
        return sorted(marks)

    def excerpt(self, snippet: Snippet, whole: str) -> str:
        """The snippet's text, or a better one where it has missed a long word's short prefix."""
        if self.marks(snippet.text) or not (marks := self.marks(whole)):
            return snippet.text
        return snippets.make(whole, [], "any", marks[0][0]).text

    def events(self, store: Store, among: set[int]) -> set[int]:
        """Those of the events that hold over half as many of the words as the best one does."""
        query = queries.parse(self.text)
        held: Counter[int] = Counter()
        for term, table in product(query.required or query.terms, ("prose", "tools")):
            held.update(among.intersection(postings.matching(store, table, term)))
        most = max(held.values(), default=0)
        return {row for row, count in held.items() if 2 * count > most}
