"""The query's vector, if searching by meaning is possible just now."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache

from recall import background_client
from recall.embedding import models
from recall.errors import ModelError
from recall.store.database import Store
from recall.store.index import vectors
from recall.text import plural


def query_vector(store: Store, text: str, stack: ExitStack) -> Callable[[], bytes | None]:
    """Asks for the vector, and returns what waits for it: words are scored meanwhile.

    That says in one line if the vectors fall short. It never downloads, and embeds no passage.
    """
    stored = vectors.model_identity(store)
    model = models.in_use(store.caller, stored)
    is_usable = model.is_fetched and vectors.has_any(store, model.identity)
    if is_usable:
        answer = stack.enter_context(background_client.embed_query(store.caller, model.name, text))

    def wait() -> bytes | None:
        try:
            vector = (answer() or _embed_here(model, text)) if is_usable else None
        except ModelError as error:
            store.notice(f"searched by words only: {error}")
            return None
        if change := models.pending_change(store.caller, stored):
            store.notice(change if is_usable else f"searched by words only: {change}")
        elif not vectors.is_complete(store, model.identity):
            store.notice(_shortfall(store, model.identity, is_usable))
        elif not is_usable and vectors.has_any(store, model.identity):
            store.notice(
                "searched by words only: the model is missing. `recall index --wait` gets it"
            )
        return vector

    return cache(wait)


def _embed_here(model: models.Model, text: str) -> bytes:
    from recall.embedding import encoder

    return encoder.quantise(encoder.load(model).encode(text, is_query=True))


def _shortfall(store: Store, identity: str, is_usable: bool) -> str:
    if failure := vectors.model_failure(store, identity):
        return f"searched by words only: {failure[1]}"
    fix = "`recall index --wait` finishes it"
    if store.caller.allows_background and store.writable:
        fix = "it is being prepared in the background"
    if is_usable:
        return f"search by meaning lacks {plural(vectors.backlog_size(store), 'message')}; {fix}"
    return f"searched by words only: search by meaning is not ready; {fix}"
