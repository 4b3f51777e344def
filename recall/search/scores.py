"""How well events and sessions match a query: by its words, and by meaning.

Word scores are BM25 without counts within an event, divided by the most that the query could
score: they lie between 0 and 1, and a weak match stays weak.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from heapq import nlargest
from itertools import compress
from math import log

from recall.search.query import Query
from recall.store.database import Store
from recall.store.history.scope import Scope
from recall.store.index import fulltext

_K1, _B = 1.2, 0.75  # BM25's usual constants
_TITLE_LENGTH = 50
# A word that would take the number of scored events past this only adds to their scores, provided
# that rarer words have found enough sessions.
_ENOUGH_EVENTS = 3_000

_FULL_PASSAGE = 150  # characters; a shorter passage is near too many things
_PASSAGES_PER_CANDIDATE = 4
_WORDED_PER_CANDIDATE = 2


class WordScores:
    """A title counts as a prose event whose row is its session's, negated."""

    def __init__(self, store: Store, query: Query, scope: Scope, sessions_wanted: int) -> None:
        self._store = store
        self._sessions_wanted = sessions_wanted
        self._found: dict[tuple[str, str], list[int]] = {}
        # Titles go at the arrays' ends, where their negative rows find them.
        titles = fulltext.last_title(store)
        sessions = fulltext.EVENT_SESSION.load(store)
        sessions.extend(range(titles, 0, -1))
        self.session_of = sessions.__getitem__
        self._lengths = fulltext.EVENT_LENGTH.load(store)
        self._lengths.extend([_TITLE_LENGTH] * titles)
        self.prose_lengths = fulltext.SESSION_PROSE.load(store)
        self._session_count = len(self.prose_lengths) - self.prose_lengths.count(0) or 1
        self._chosen = None if scope.session_rows is None else set(scope.session_rows)
        self._has_titles = not scope.narrows_events
        self._in_scope = fulltext.event_filter(store, scope)

        self.required: set[int] | None = None
        for expression in query.required:
            self.required = set(self._anywhere(expression))

        self.coverage = 0.0  # the largest share of the query's weight that one event holds
        self.prose = self._score_events("prose", query.terms)
        self.tools = self._score_events("tools", query.terms)
        self.spread = self._score_sessions(query.terms)
        if query.terms == [query.phrase]:
            self.phrase = self.prose.keys() | self.tools.keys()
        else:
            self.phrase = set(self._anywhere(query.phrase)) if query.phrase else set()
        self.nearness = self._score_pairs(query.pairs)

    def best_of_each(self, scores: dict[int, float]) -> dict[int, float]:
        """For each session, the highest of its events' scores."""
        ascending = sorted(scores, key=scores.__getitem__)
        return dict(
            zip(self.sessions_of(ascending), map(scores.__getitem__, ascending), strict=True)
        )

    def within(self, scores: dict[int, float], sessions: Container[int]) -> dict[int, float]:
        return dict(compress(scores.items(), map(sessions.__contains__, self.sessions_of(scores))))

    def sessions_of(self, events: Iterable[int]) -> Iterator[int]:
        return map(self.session_of, events)

    def admit(self, events: list[int]) -> list[int]:
        """Those of the events that may be hits."""
        events = self._in_scope(events)
        if self.required is not None:
            events = list(filter(self.required.__contains__, events))
        if self._chosen is not None:
            events = list(
                compress(events, map(self._chosen.__contains__, self.sessions_of(events)))
            )
        return events

    def _matching(self, table: str, expression: str) -> list[int]:
        if (table, expression) not in self._found:
            events = fulltext.rows_matching(self._store, table, expression)
            if table == "prose" and self._has_titles:
                events += [
                    -row for row in fulltext.rows_matching(self._store, "titles", expression)
                ]
            self._found[table, expression] = events
        return self._found[table, expression]

    def _anywhere(self, expression: str) -> list[int]:
        return self.admit(self._matching("prose", expression) + self._matching("tools", expression))

    def _score_events(self, table: str, terms: list[str]) -> dict[int, float]:
        count, mean_length = fulltext.totals(self._store, table)
        weights: dict[int, float] = {}
        most = 0.0
        has_enough = False
        for events in sorted((self._matching(table, term) for term in terms), key=len):
            weight = _rarity(len(events), count)
            most += weight
            has_enough = has_enough or (
                len(weights) + len(events) > _ENOUGH_EVENTS
                and len(set(self.sessions_of(weights))) > self._sessions_wanted
            )
            shared = {
                event: weights[event] + weight for event in filter(weights.__contains__, events)
            }
            if not has_enough:
                admitted = self.admit(events)
                if len(terms) == 1:
                    admitted = self._latest(admitted)
                weights.update(dict.fromkeys(admitted, weight))
            weights.update(shared)
        if not weights:
            return {}
        self.coverage = max(self.coverage, max(weights.values()) / most)
        base, slope = most * (1 + _K1 * (1 - _B)), most * _K1 * _B / mean_length
        lengths = self._lengths
        return {
            event: weight / (base + slope * lengths[event]) for event, weight in weights.items()
        }

    def _latest(self, events: list[int]) -> list[int]:
        """Of many events that all hold the query's one word, the last stored will do."""
        count = _ENOUGH_EVENTS
        while count < len(events):
            if len(set(self.sessions_of(events[-count:]))) > self._sessions_wanted:
                return events[-count:]
            count *= 4
        return events

    def _score_sessions(self, terms: list[str]) -> dict[int, float]:
        """Each session's prose as one document, in which a word counts once a message."""
        lengths = self.prose_lengths
        base, slope = _K1 * (1 - _B), _K1 * _B * self._session_count / (sum(lengths) or 1)
        scores: dict[int, float] = defaultdict(float)
        most = 0.0
        for term in terms:
            counts = Counter(self.sessions_of(self._in_scope(self._matching("prose", term))))
            weight = _rarity(len(counts), self._session_count)
            most += weight
            for session, count in counts.items():
                scores[session] += weight * count / (count + base + slope * lengths[session])
        return {session: score / most for session, score in scores.items()}

    def _score_pairs(self, pairs: list[str]) -> dict[int, float]:
        """For each session, the share of the pairs that its prose holds; a rare one counts more."""
        scores: dict[int, float] = defaultdict(float)
        total = self._session_count
        for pair in pairs:
            holders = set(self.sessions_of(self._in_scope(self._matching("prose", pair))))
            weight = log(1 + total / (len(holders) or 1)) / log(1 + total) / len(pairs)
            for session in holders:
                scores[session] += weight
        return scores


def _rarity(holders: int, total: int) -> float:
    weight = log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))
    # A word that occurs nowhere must not make every match look weak.
    return weight if holders else weight / 2


class Cosines:
    """How near in meaning the likely messages and sessions are. Empty in a search by words."""

    def __init__(self) -> None:
        self.sessions: set[int] = set()
        self.messages: dict[int, float | None] = {}  # None: it has no vector yet
        self.starts: dict[int, int] = {}  # of each message's nearest passage
        self.prompts: dict[int, float] = {}  # by session
        self.topics: dict[int, float] = {}  # by session
        self.closest = 0.0

    def measure(
        self,
        store: Store,
        vector: bytes,
        scope: Scope,
        words: WordScores,
        best_by_words: list[int],
        depth: int,
    ) -> None:
        """Measure the sessions of these events and of the nearest passages, `depth` at least."""
        from recall.store.index.vectors import Neighbours

        neighbours = Neighbours(store, vector, scope, words.required)
        passages = neighbours.nearest(_PASSAGES_PER_CANDIDATE * depth)
        sessions = {*words.sessions_of(best_by_words), *(passage.session for passage in passages)}
        passages += neighbours.nearest_in_each(sessions if len(sessions) >= depth else None)
        self.sessions = sessions | {passage.session for passage in passages}
        self.topics = neighbours.topics(self.sessions)

        worded = nlargest(_WORDED_PER_CANDIDATE * depth, words.prose, key=words.prose.__getitem__)
        worded += filter(words.prose.__contains__, best_by_words)
        pairs = {(words.session_of(event), event) for event in worded}
        pairs = {pair for pair in pairs if pair[0] in self.sessions}
        passages += neighbours.of_events(pairs)

        best: dict[int, float] = {}
        admitted = set(words.admit([passage.event for passage in passages]))
        for session, opens_prompt, event, start, length, cosine in passages:
            if event in admitted:
                weighed = cosine * min(1, length / _FULL_PASSAGE) ** 0.25
                if weighed > best.get(event, -1):
                    best[event], self.starts[event] = weighed, start
                if opens_prompt:
                    self.prompts[session] = max(cosine, self.prompts.get(session, 0))
        self.messages = {**dict.fromkeys(event for _, event in pairs), **best}
        self.closest = max(best.values(), default=0)
