"""The events that best match a full-text expression or a vector, within a scope."""

import os
from typing import NamedTuple

import apsw

from recall.store.connection import rows, value
from recall.store.database import Store
from recall.store.scope import Scope
from recall.store.search_schema import TOKENIZER


class Match(NamedTuple):
    event: int
    session: int
    score: float
    start: int = 0  # where in the event's text the passage begins


def stems(store: Store, text: str) -> list[str]:
    """The text's tokens as the index holds them."""
    tokenizer = store.search.fts5_tokenizer(TOKENIZER[0], list(TOKENIZER[1:]))
    tokens = tokenizer(
        text.encode(),
        apsw.FTS5_TOKENIZE_QUERY,
        None,
        include_offsets=False,
        include_colocated=False,
    )
    return [str(token) for token in tokens]


def frequency(store: Store, table: str, expression: str) -> int:
    """How many events match."""
    return int(value(store.search, f"SELECT count(*) FROM {table}(?)", (expression,)))


def size(store: Store, table: str) -> int:
    return int(value(store.search, f"SELECT count(*) FROM {table}_docsize"))


def by_words(store: Store, table: str, expression: str, scope: Scope, limit: int) -> list[Match]:
    found = store.search.execute(
        f"SELECT e.id, e.session, -bm25({table}) AS score FROM {table}(:expression) t"
        f" CROSS JOIN events e ON e.id = t.rowid WHERE {scope.events}"
        " ORDER BY score DESC LIMIT :limit",
        {**scope.values, "expression": expression, "limit": limit},
    )
    return [Match(*row) for row in found]


def by_meaning(store: Store, vector: bytes, scope: Scope, limit: int) -> list[Match]:
    load_vector_extension(store)
    found = rows(
        store.search,
        "SELECT e.id, e.session, 1 - vec_distance_cosine(vec_int8(v.vector), vec_int8(:vector))"
        " AS score, p.start FROM vectors v CROSS JOIN passages p ON p.vector = v.id"
        f" CROSS JOIN events e ON e.id = p.event WHERE {scope.events}"
        " ORDER BY score DESC LIMIT :limit",
        {**scope.values, "vector": vector, "limit": limit},
    )
    return [Match(*row) for row in found]


def load_vector_extension(store: Store) -> None:
    """By path: importing the sqlite_vec package would import NumPy."""
    from importlib.machinery import PathFinder

    package = PathFinder.find_spec("sqlite_vec")
    assert package and package.submodule_search_locations
    store.search.enable_load_extension(True)
    store.search.load_extension(
        os.path.join(next(iter(package.submodule_search_locations)), "vec0")
    )
    store.search.enable_load_extension(False)
