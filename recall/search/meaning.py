"""The query's vector, if searching by meaning is possible just now."""

from recall import settings
from recall.background import client
from recall.embedding import models
from recall.errors import ModelError
from recall.progress import Observer
from recall.store import vectors
from recall.store.database import Store
from recall.text import plural


def query_vector(store: Store, text: str, observer: Observer) -> bytes | None:
    """Says in one line if the vectors fall short. Never downloads, and embeds no passage."""
    model = models.configured()
    is_usable = model.is_fetched and vectors.has_any(store, model.identity)
    vector = None
    try:
        if is_usable:
            vector = client.embed_query(model, text) or _embed_here(model, text)
    except ModelError as error:
        observer.notice(f"searched by words only: {error}")
        return None
    if not vectors.is_complete(store, model.identity):
        observer.notice(_shortfall(store, model, is_usable))
    elif not is_usable and vectors.has_any(store, model.identity):
        observer.notice(
            "searched by words only: the model is missing. `recall index --wait` gets it"
        )
    return vector


def _embed_here(model: models.Model, text: str) -> bytes:
    from recall.embedding import encoder

    return encoder.quantise(encoder.load(model).encode(text, is_query=True))


def _shortfall(store: Store, model: models.Model, is_usable: bool) -> str:
    if failure := vectors.model_failure(store, model.identity):
        return f"searched by words only: {failure[1]}"
    mend = "`recall index --wait` finishes it"
    if settings.background_allowed() and store.writable:
        mend = "it is being prepared in the background"
    if is_usable:
        return f"search by meaning lacks {plural(vectors.backlog_size(store), 'message')}; {mend}"
    return f"searched by words only: search by meaning is not ready; {mend}"
