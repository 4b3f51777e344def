"""Combining words and meaning into one score. docs/search.md gives each weight's reason."""

import re
from collections import defaultdict
from collections.abc import Callable
from heapq import nlargest
from math import log
from typing import NamedTuple

from recall import times
from recall.search.query import Query
from recall.search.scores import Cosines, WordScores
from recall.store.database import Store
from recall.store.history import events, sessions
from recall.store.history.scope import Scope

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

_DAY = 86_400_000
_DAYS = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
_COUNTS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CUES = {"yesterday", "ago", "last", "past"}
_UNIT = "(day|weekend|week|month|year)s?"
_COUNT = rf"(\d{{1,3}}|{'|'.join(_COUNTS)})"
_MENTION = rf"\byesterday\b|\b{_COUNT} {_UNIT} ago\b|\b(?:last|past) (?:{_COUNT} )?{_UNIT}\b"


class Ranked(NamedTuple):
    score: float
    session: int
    event: int  # for a title: the session's row, negated


class Ranking(NamedTuple):
    matches: list[Ranked]
    passage_starts: dict[int, int]  # for the events that were compared by meaning
    is_strong: bool


def rank(
    store: Store,
    query: Query,
    await_vector: Callable[[], bytes | None],
    scope: Scope,
    wanted: int,
    every_hit: bool,
) -> Ranking:
    # In steps, so that the first pages of one search all come from the same candidates.
    depth = _CANDIDATES * (1 + wanted // _CANDIDATES)
    words = WordScores(store, query, scope, depth)
    cosines = Cosines()
    choose = _Scorer.events if every_hit else _Scorer.sessions
    matches = choose(_Scorer(words, cosines, []), depth)
    if vector := await_vector():
        cosines.measure(store, vector, scope, words, [match.event for match in matches], depth)
        matches = choose(_Scorer(words, cosines, matches), depth)
    if timely := _sessions_at_mentioned_time(store, query.text):
        favoured = (m._replace(score=m.score + _WHEN * (m.session in timely)) for m in matches)
        matches = sorted(favoured, reverse=True)
    if query.literal:
        matches = _prefer_literal(store, matches, words, query.literal, wanted, every_hit)
    is_strong = (
        bool(words.phrase) or words.coverage > _STRONG_COVERAGE or cosines.closest > _STRONG_COSINE
    )
    return Ranking(matches[:wanted], cosines.starts, is_strong)


class _Scorer:
    """By words alone at first. Once there are cosines, it scores only what they cover."""

    def __init__(self, words: WordScores, cosines: Cosines, by_words: list[Ranked]) -> None:
        self._words, self._cosines = words, cosines
        self._by_words = by_words
        self._tools = (
            words.within(words.tools, cosines.sessions) if cosines.sessions else words.tools
        )
        self._messages, self._message_weight, self._guess = words.prose, _MESSAGE_WORDS, 0.0
        if cosines.sessions:
            top = max(max(scores.values(), default=1e-9) for scores in (words.prose, words.tools))
            self._guess = _GUESS * cosines.closest / top
            self._messages, self._message_weight = {}, 1
            for event, cosine in cosines.messages.items():
                score = words.prose.get(event, 0)
                meaning = self._guess * score if cosine is None else cosine
                self._messages[event] = meaning + _MESSAGE_WORDS * score

    def events(self, count: int) -> list[Ranked]:
        hits = self._as_hits(self._messages, self._tools)
        best = nlargest(count, ((score, event) for event, score in hits.items() if event > 0))
        return [Ranked(score, self._words.session_of(event), event) for score, event in best]

    def sessions(self, count: int) -> list[Ranked]:
        words = self._words
        messages, tools = words.best_of_each(self._messages), words.best_of_each(self._tools)
        totals = dict.fromkeys(messages.keys() | tools.keys(), 0.0)
        for weight, part in (
            (self._message_weight, messages),
            (_TOOLS, tools),
            (_SPREAD, words.spread),
            (_NEARNESS, words.nearness),
            (_PHRASE, dict.fromkeys(words.sessions_of(words.phrase), 1)),
        ):
            for session in totals.keys() & part.keys():
                totals[session] += weight * part[session]
        if self._cosines.topics:
            self._add_meaning(totals)

        best = {
            session for _, session in nlargest(count, zip(totals.values(), totals, strict=True))
        }
        hits = self._as_hits(words.within(self._messages, best), words.within(self._tools, best))
        # The title is shown anyway, so any other hit is more useful.
        hits.update((-row, -1.0) for row in best if -row in hits)
        ascending = sorted(hits, key=hits.__getitem__, reverse=True)[::-1]  # of equals, the first
        shown = dict(zip(words.sessions_of(ascending), ascending, strict=True))
        return sorted((Ranked(totals[row], row, shown[row]) for row in best), reverse=True)

    def _add_meaning(self, totals: dict[int, float]) -> None:
        prompts, topics = self._cosines.prompts, self._cosines.topics
        highest = _PROMPT * max(prompts.values(), default=0) + _TOPIC * max(topics.values())
        top = max(self._by_words[0].score, 1e-9) if self._by_words else 1
        guesses = {match.session: _GUESS * highest * match.score / top for match in self._by_words}
        for session in totals:
            if session in topics:
                totals[session] += _PROMPT * prompts.get(session, 0) + _TOPIC * topics[session]
            else:
                totals[session] += guesses.get(session, 0)
            # Only here: word scores allow for length by themselves.
            totals[session] += _SIZE * log(
                1 + self._words.prose_lengths[session] / _BYTES_PER_PASSAGE
            )

    def _as_hits(self, messages: dict[int, float], tools: dict[int, float]) -> dict[int, float]:
        """Events' scores on one scale. Of two that match equally, prose is the more useful."""
        tool_weight = _TOOLS * (_MESSAGE_WORDS + self._guess)
        hits = {event: tool_weight * score for event, score in tools.items()}
        hits |= {event: self._message_weight * score for event, score in messages.items()}
        for event in self._words.phrase.intersection(hits):
            hits[event] += _PHRASE
        return hits


def _prefer_literal(
    store: Store,
    matches: list[Ranked],
    words: WordScores,
    literal: str,
    wanted: int,
    every_hit: bool,
) -> list[Ranked]:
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
                    match = Ranked(match.score + _PHRASE, match.session, event)
                    found += 1
                    break
        raised.append(match)
    return sorted(raised, reverse=True)


def _sessions_at_mentioned_time(store: Store, text: str) -> set[int]:
    """The sessions that were going on at the time that the text mentions, if it does."""
    text = text.lower()
    match = not _CUES.isdisjoint(re.findall(r"\w+", text)) and re.search(_MENTION, text)
    if not match:
        return set()
    if match[2]:
        # People round: "two weeks ago" is within half a week or so.
        middle, slack = _count(match[1]) * _DAYS[match[2]], max(1, _DAYS[match[2]] / 2)
        oldest, newest = middle + slack, middle - slack
    elif match[4]:
        oldest, newest = (_count(match[3] or "a") + 0.5) * _DAYS[match[4]], 0
    else:
        oldest, newest = 2, 0

    def counted_back_from(moment: int) -> set[int]:
        return sessions.during(store, round(moment - oldest * _DAY), round(moment - newest * _DAY))

    # After a break, "last week" is the last week of work.
    return counted_back_from(times.now()) or counted_back_from(sessions.latest_time(store))


def _count(word: str) -> int:
    return int(word) if word.isdigit() else max(1, _COUNTS.index(word))
