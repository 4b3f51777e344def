"""Combining words and meaning into one score. docs/search.md gives each weight's reason."""

from collections import defaultdict
from heapq import nlargest
from math import log
from typing import NamedTuple

from recall.search import when
from recall.search.cosines import Cosines
from recall.search.keywords import WordScores
from recall.search.query import Query
from recall.store import events
from recall.store.database import Store
from recall.store.scope import Scope

# A session's best message counts 1: its cosine, plus this much of its word score.
_MESSAGE_WORDS = 0.6
_PROMPT = 0.9  # the cosine of the nearest prompt or title
_TOPIC = 0.8  # the cosine of the session as a whole
_SPREAD = 0.7  # the words, anywhere in the session's prose
_TOOLS = 0.7  # the words, in the best tool call or result
_NEARNESS = 0.4  # neighbouring words of the query stand close together
_PHRASE = 1.0  # the whole query, word for word; as much again with its symbols
_WHEN = 0.25  # the session was going on at a time that the query mentions
_SIZE = -0.065  # for each e-fold of length: a long session has more chances to match by luck

# What has no vector is taken to be nearly as close in meaning as its words suggest.
_GUESS = 0.8
_BYTES_PER_PASSAGE = 300
_CANDIDATES = 60
_LITERALS_CHECKED, _LITERALS_PER_SESSION = 200, 4
_STRONG_COSINE, _STRONG_COVERAGE = 0.55, 0.6


class Match(NamedTuple):
    score: float
    session: int
    event: int  # for a title: the session's row, negated


class Ranking(NamedTuple):
    matches: list[Match]
    passage_starts: dict[int, int]  # for the events that were compared by meaning
    is_strong: bool


def rank(
    store: Store, query: Query, vector: bytes | None, scope: Scope, wanted: int, every_hit: bool
) -> Ranking:
    # In steps, so that the first pages of one search all come from the same candidates.
    depth = _CANDIDATES * (1 + wanted // _CANDIDATES)
    words = WordScores(store, query, scope, depth)
    cosines = Cosines()
    scorer = _Scorer(words, cosines, words.prose, words.tools)
    matches = scorer.events(depth) if every_hit else scorer.sessions(depth)
    if vector:
        cosines.measure(store, vector, scope, words, [match.event for match in matches], depth)
        prose = {event: words.prose.get(event, 0.0) for event in cosines.messages}
        tools = words.tools if every_hit else scorer.best_tools(cosines.sessions)
        scorer = _Scorer(words, cosines, prose, tools, matches)
        matches = scorer.events(depth) if every_hit else scorer.sessions(depth)
    if timely := when.sessions_meant(store, query.text):
        favoured = (m._replace(score=m.score + _WHEN * (m.session in timely)) for m in matches)
        matches = sorted(favoured, reverse=True)
    if query.literal:
        matches = _prefer_literal(store, matches, words, query.literal, wanted, every_hit)
    is_strong = (
        bool(words.phrase) or words.coverage > _STRONG_COVERAGE or cosines.closest > _STRONG_COSINE
    )
    return Ranking(matches[:wanted], cosines.starts, is_strong)


class _Scorer:
    """Scores the given prose and tool events, and their sessions."""

    def __init__(
        self,
        words: WordScores,
        cosines: Cosines,
        prose: dict[int, float],
        tools: dict[int, float],
        by_words: list[Match] | None = None,
    ) -> None:
        self._words, self._cosines, self._tools = words, cosines, tools
        top_score = max(by_words[0].score, 1e-9) if by_words else 1
        self._likeness = {m.session: _GUESS * max(m.score, 0) / top_score for m in by_words or ()}
        top_words = max(*prose.values(), *tools.values(), 1e-9, 0)
        guess = _GUESS * cosines.closest / top_words
        measured = cosines.messages
        self._messages = {
            event: _MESSAGE_WORDS * score
            + (guess * score if (cosine := measured.get(event)) is None else cosine)
            for event, score in prose.items()
        }
        # Which event is shown: of two that match equally, prose tells a person more.
        tool_weight = _TOOLS * (_MESSAGE_WORDS + guess)
        self._hits = {event: tool_weight * score for event, score in tools.items()} | self._messages
        for event in words.phrase.intersection(self._hits):
            self._hits[event] += _PHRASE

    def events(self, count: int) -> list[Match]:
        best = nlargest(count, ((score, event) for event, score in self._hits.items() if event > 0))
        return [Match(score, self._words.session_of(event), event) for score, event in best]

    def sessions(self, count: int) -> list[Match]:
        words, cosines = self._words, self._cosines
        messages, tools = self._best_of_each(self._messages), self._best_of_each(self._tools)
        with_phrase = set(words.sessions_of(words.phrase))
        top_prompt = max(cosines.prompts.values(), default=0)
        top_topic = max(cosines.topics.values(), default=0)
        matches = []
        for session, event in self._best_of_each(self._hits).items():
            score = (
                self._messages.get(messages.get(session, 0), 0)
                + _TOOLS * self._tools.get(tools.get(session, 0), 0)
                + _SPREAD * words.spread.get(session, 0)
                + _NEARNESS * words.nearness.get(session, 0)
                + _PHRASE * (session in with_phrase)
            )
            if session in cosines.topics:
                score += (
                    _PROMPT * cosines.prompts.get(session, 0) + _TOPIC * cosines.topics[session]
                )
            else:
                score += self._likeness.get(session, 0) * (
                    _PROMPT * top_prompt + _TOPIC * top_topic
                )
            if cosines.topics:  # word scores allow for length by themselves
                score += _SIZE * log(1 + words.prose_length(session) / _BYTES_PER_PASSAGE)
            matches.append(Match(score, session, event))
        return nlargest(count, matches)

    def best_tools(self, sessions: set[int]) -> dict[int, float]:
        """The tool events that could decide these sessions' scores or be their hits."""
        with_phrase = {
            event: self._tools[event] for event in self._words.phrase & self._tools.keys()
        }
        return {
            event: self._tools[event]
            for scores in (self._tools, with_phrase)
            for session, event in self._best_of_each(scores).items()
            if session in sessions
        }

    def _best_of_each(self, scores: dict[int, float]) -> dict[int, int]:
        """Each session's best event; of equals, the first."""
        ascending = sorted(scores, key=scores.__getitem__, reverse=True)[::-1]
        return dict(zip(self._words.sessions_of(ascending), ascending, strict=True))


def _prefer_literal(
    store: Store,
    matches: list[Match],
    words: WordScores,
    literal: str,
    wanted: int,
    every_hit: bool,
) -> list[Match]:
    """The index knows `foo-bar` only as `foo bar`, so the text itself is looked at."""
    others = defaultdict(list)
    for event in () if every_hit else sorted(words.phrase):
        others[words.session_of(event)].append(event)
    raised, checked, found = [], 0, 0
    for match in matches:
        if match.event in words.phrase and checked < _LITERALS_CHECKED and found < wanted:
            suspects = [match.event, *others[match.session][:_LITERALS_PER_SESSION]]
            for text, event in events.texts(store, dict.fromkeys(suspects)):
                checked += 1
                if literal in text.lower():
                    match = Match(match.score + _PHRASE, match.session, event)
                    found += 1
                    break
        raised.append(match)
    return sorted(raised, reverse=True)
