"""Other sessions on a session's topic: by meaning, by its distinctive words and by shared files."""

import re
from collections import Counter, defaultdict
from math import log, sqrt

from recall.filters import Filters
from recall.records import PROSE, StoredSession
from recall.results import RelatedSession
from recall.search.query import STOP_WORDS
from recall.store.database import Store
from recall.store.history import events, file_records, sessions
from recall.store.history.scope import Scope, recent_sessions
from recall.store.index import fulltext, vectors
from recall.store.index.fulltext import UNSPACED, space_out

_MEANING, _WORDS, _FILES = 0.4, 0.4, 0.2  # weights of scores that each lie between 0 and 1
_UNRELATED_COSINE = 0.3  # any two talks about code are about this near
_NEAREST = 200
_MESSAGES_READ = 400
_MESSAGE_START = 2_000
_WORDS_TRIED, _WORDS_USED = 150, 40
_COMMON_WORD = 2_000  # messages


def find(
    store: Store, filters: Filters, limit: int, offset: int, *, session: StoredSession
) -> list[RelatedSession]:
    """Best first. Never its own forks or subagents, which would only repeat it."""
    scope = Scope(store, filters._replace(conversations_only=True))
    family = sessions.family(store, session.row)
    sizes = sessions.sizes(store)
    scores: dict[int, float] = defaultdict(float)
    wanted = max(_NEAREST, offset + limit) + len(family)
    for row, cosine in vectors.similar_sessions(store, session.row, scope, wanted):
        if cosine > _UNRELATED_COSINE:
            scores[row] += _MEANING * (cosine - _UNRELATED_COSINE) / (1 - _UNRELATED_COSINE)
    for row, score in _by_words(store, session, family, sizes).items():
        scores[row] += _WORDS * score
    by_files, shared = _by_files(store, session, len(sizes))
    for row, score in by_files.items():
        scores[row] += _FILES * score

    allowed = set(sizes if scope.session_rows is None else scope.session_rows) - family
    if scope.narrows_events:
        allowed &= {other.row for other in recent_sessions(store, scope, len(sizes))}
    page = sorted(allowed & scores.keys(), key=lambda row: (-scores[row], row))[offset:][:limit]
    found = sessions.by_rows(store, page)
    return [
        RelatedSession(
            **vars(sessions.public(store, found[row])),
            score=round(scores[row], 4),
            shared_files=shared[row],
        )
        for row in page
        if row in found
    ]


def _by_files(
    store: Store, session: StoredSession, total: int
) -> tuple[dict[int, float], dict[int, list[str]]]:
    """The share of its files that another session touched. Rare and changed files count most."""
    touches = file_records.shared_files(store, session.row)
    holders = Counter(path for path, _, _ in touches)
    weighted = [
        (_rarity(holders[path], total) * (2 if is_changed else 1), path, row)
        for path, row, is_changed in touches
    ]
    # The added term keeps one shared file from being a perfect match.
    most = sum(weight for weight, _, row in weighted if row == session.row) + _rarity(1, total)
    scores: dict[int, float] = defaultdict(float)
    shared: dict[int, list[str]] = defaultdict(list)
    for weight, path, row in sorted(weighted, reverse=True):
        scores[row] += weight / most
        shared[row].append(path)
    return {row: sqrt(score) for row, score in scores.items()}, shared


def _by_words(
    store: Store, session: StoredSession, family: set[int], sizes: dict[int, int]
) -> dict[int, float]:
    """BM25 over whole sessions, with the words that most set this one apart as the query."""
    distinctive = {}
    for word, own in _word_counts(store, session).most_common(_WORDS_TRIED):
        expression = f'"{space_out(word)}"'
        everywhere = fulltext.count_messages_with(store, expression, _COMMON_WORD)
        if own < everywhere < _COMMON_WORD:
            distinctive[expression] = (1 + log(own)) * log(1 + _COMMON_WORD / everywhere)
    mean_size = sum(sizes.values()) / len(sizes)
    scores: dict[int, float] = defaultdict(float)
    most = 0.0
    for expression in sorted(distinctive, key=distinctive.__getitem__)[-_WORDS_USED:]:
        counts = fulltext.sessions_saying(store, expression)
        if others := counts.keys() - family:
            weight = _rarity(len(others), len(sizes))
            most += weight
            for row in others:
                damping = 0.3 + 0.9 * sizes.get(row, 0) / mean_size
                scores[row] += weight * counts[row] / (counts[row] + damping)
    return {row: score / most for row, score in scores.items()}


def _word_counts(store: Store, session: StoredSession) -> Counter[str]:
    """In how many of its messages each word is, judged from an even sample of a long session."""
    rows = [h.row for h in events.headings(store, session.row) if h in PROSE]
    counts: Counter[str] = Counter()
    for event in events.in_order(store, rows[:: 1 + len(rows) // _MESSAGES_READ]):
        words = re.findall(
            rf"{UNSPACED}{{2}}|(?:(?!{UNSPACED})\w){{3,40}}", event.text[:_MESSAGE_START]
        )
        counts.update(dict.fromkeys(map(str.lower, words), 1))
    return Counter({w: n for w, n in counts.items() if w not in STOP_WORDS and w[0].isalpha()})


def _rarity(holders: int, total: int) -> float:
    return log(1 + total / holders)
