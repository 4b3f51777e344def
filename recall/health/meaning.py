"""Whether search by meaning works."""

from collections.abc import Iterator

from recall.embedding import encoder, models
from recall.errors import ModelError
from recall.health.finding import Finding
from recall.store import vectors
from recall.store.database import Store
from recall.text import plural

_MEND = "`recall index --wait` tries again now. Search by words works meanwhile."


def check(store: Store) -> Iterator[Finding]:
    model = models.configured()
    if failure := vectors.model_failure(store, model.identity):
        yield Finding("fault", "model", failure[1], _MEND)
    elif not model.is_fetched:
        yield Finding(
            "note", "model", f"{model.name} is not fetched yet", "Run `recall index --wait`."
        )
    else:
        try:
            size = len(encoder.load(model).encode("recall"))
            yield Finding("ok", "model", f"{model.name}, {size} dimensions")
        except ModelError as error:
            yield Finding("fault", "model", str(error), _MEND)
    if vectors.is_complete(store, model.identity):
        yield Finding("ok", "vectors", plural(vectors.count(store), "passage"))
    else:
        yield Finding("note", "vectors", "not complete yet", "`recall index --wait` finishes them.")
