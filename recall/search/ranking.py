"""Combining words and meaning into one score."""

from collections import defaultdict

from recall.search.query import Query, any_of
from recall.store import matching
from recall.store.database import Store
from recall.store.matching import Match
from recall.store.scope import Scope


def rank(
    store: Store, query: Query, vector: bytes | None, scope: Scope, wanted: int, every_hit: bool
) -> list[Match]:
    depth = 300 + 10 * wanted
    signals = []
    if query.terms:
        expression = " AND ".join(map(any_of, [query.terms, *query.required]))
        for table, weight in (("prose", 0.3), ("tools", 0.1)):
            found = matching.by_words(store, table, expression, scope, depth)
            signals.append([m._replace(score=weight * m.score / found[0].score) for m in found])
    if vector and not query.required:
        signals.append(matching.by_meaning(store, vector, scope, depth))
    totals: dict[int, float] = defaultdict(float)
    best: dict[int, Match] = {}
    for signal in signals:
        counted = set()
        for match in signal:
            group = match.event if every_hit else match.session
            if group not in counted:
                counted.add(group)
                totals[group] += match.score
                best.setdefault(group, match)
    order = sorted(totals, key=lambda group: -totals[group])
    return [best[group]._replace(score=totals[group]) for group in order[:wanted]]
