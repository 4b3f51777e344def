"""Giving a store its vectors without the minutes that embedding takes.

python bench/vectors.py [SEARCH_DB] runs against the store of the current HOME. Vectors are keyed by
their passage, so those of another search.db serve for the same text. Without one, every passage
gets a random vector, which is good for timing only.
"""

import random
import sys

from recall import Recall
from recall.store.index import vectors

_DIMENSIONS = 384


def main(kept: str | None = None) -> None:
    with Recall()._access.opened() as store:
        db = store.search
        if kept:
            db.execute("ATTACH ? AS kept", (kept,))
            db.execute(
                "INSERT INTO vectors (digest, vector) SELECT digest, vector FROM kept.vectors"
            )
            return
        _, waiting = vectors.newest_waiting(store, -1)
        digests = {
            digest: None for prose in waiting for digest, *_ in vectors.split_passages(prose.text)
        }
        with db:
            db.executemany(
                "INSERT INTO vectors (digest, vector) VALUES (?, ?)",
                ((digest, random.randbytes(_DIMENSIONS)) for digest in digests),
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
