"""Words as they are typed: repairing a slip of the finger, and completing an unfinished word."""

import re
from collections import Counter, defaultdict
from itertools import product
from typing import NamedTuple

from recall.filters import Filters
from recall.search import query as queries
from recall.search import snippets
from recall.search.query import Query
from recall.search.snippets import Span
from recall.store.database import Store
from recall.store.history import events
from recall.store.history.scope import Scope
from recall.store.index import fulltext

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_KEY_ROWS = "qwertyuiop asdfghjkl zxcvbnm"
_TABLES = ("prose", "tools")
_LONG_WORD = 8
_MOST_REPAIRS = 3
_MOST_COUNTED, _MOST_READ = 2_000, 200  # events, for each stem
# Shorter words have too many real neighbours. Quoted text, prefixes and names are taken as typed.
_QUOTED_OR_WORD = r'"[^"]*"|(?<!\S)([A-Za-z][a-z]{4,23})(?=[?!.,;:]?(?!\S))'

# A shorter prefix starts too many words to tell anything.
_LAST_WORD = r"(?<![^\W_])[A-Za-z\xc0-\u052f][0-9A-Za-z\xc0-\u052f]{2,}$"


def repair(store: Store, query: Query, scope: Scope) -> Query:
    """The query, with the word that was probably meant beside each one that occurs nowhere."""
    repairs: dict[str, str] = {}

    def repaired(match: re.Match[str]) -> str:
        word = match[1]
        if word and word not in repairs and len(repairs) < _MOST_REPAIRS:  # noqa: SIM102
            if not _occurs(store, word, scope):
                repairs[word] = _likeliest(store, word.lower(), scope) or word
        return repairs.get(word, match[0])

    text = re.sub(_QUOTED_OR_WORD, repaired, query.text)
    if text == query.text:
        return query
    query = queries.parse(text)
    both = {f'"{meant}"': f'"{meant}" OR "{typed}"' for typed, meant in repairs.items()}
    return query._replace(terms=[both.get(term, term) for term in query.terms])


def _occurs(store: Store, word: str, scope: Scope) -> bool:
    """A word of any project is a real word, but a confined caller must not learn of it."""
    if store.confined_to is None:
        return fulltext.occurs(store, f'"{word}"')
    return any(fulltext.rows_in_scope(store, table, word, scope, 1) for table in _TABLES)


def _likeliest(store: Store, word: str, scope: Scope) -> str | None:
    """The index holds only stems, so the text itself must show that a neighbour is a word."""
    candidates = _neighbours(word)
    by_stem = defaultdict(list)
    for stem, candidate in zip(
        fulltext.stems(store, " ".join(candidates)), candidates, strict=True
    ):
        by_stem[stem].append(candidate)
    for table in _TABLES:
        holders = {
            stem: fulltext.rows_in_scope(store, table, by_stem[stem][0], scope, _MOST_COUNTED)
            for stem in fulltext.frequencies(store, table, set(by_stem))
        }
        for stem, rows in sorted(holders.items(), key=lambda entry: -len(entry[1])):
            written = re.compile(rf"(?<![^\W_])(?:{'|'.join(by_stem[stem])})(?![^\W_])")
            for text, _ in events.texts(store, rows[:: 1 + len(rows) // _MOST_READ]):
                if found := written.search(text.lower()):
                    return found[0]
    return None


def _neighbours(word: str) -> list[str]:
    """One slip away. The first letter is seldom the wrong one.

    A short word is often a name that lies one edit from another word, as gradle does from grade
    and consul from consult. So for those, only what fingers and ears do counts as a slip.
    """
    is_long = len(word) >= _LONG_WORD
    found = []
    for at in range(1, len(word)):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        found += [head + tail[0] + letter + tail[1:]] if tail else []
        found += [head + missed + letter + tail for missed in _LETTERS]
        beside = head[-1] + tail[:1]
        if is_long or letter in beside or (tail and any(_are_near(letter, c) for c in beside)):
            found.append(head + tail)
        if len(word) > 6:
            meant = [
                c for c in _LETTERS if is_long or _are_near(letter, c) or _sound_alike(letter, c)
            ]
            found += [head + other + tail for other in meant]
    found += [word + missed for missed in (_LETTERS if len(word) > 6 else word[-1])]
    return [other for other in dict.fromkeys(found) if other != word]


def _are_near(one: str, other: str) -> bool:
    return one + other in _KEY_ROWS or other + one in _KEY_ROWS


def _sound_alike(one: str, other: str) -> bool:
    return any(one in group and other in group for group in ("aeiouy", "csz", "ck"))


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
        query = repair(store, queries.parse(text), Scope(store, Filters()))
        return cls(query.text, tuple(queries.highlights(store, query)))

    def marks(self, text: str) -> list[Span]:
        return snippets.find_marks(text, list(self.stems))

    def events(self, store: Store, among: set[int]) -> set[int]:
        """Those of the events that hold over half as many of the words as the best one does."""
        query = queries.parse(self.text)
        held: Counter[int] = Counter()
        for term, table in product(query.required or query.terms, _TABLES):
            held.update(among.intersection(fulltext.rows_matching(store, table, term)))
        most = max(held.values(), default=0)
        return {row for row, count in held.items() if 2 * count > most}
