"""Giving vectors to the prose that has none yet, newest first."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from recall.embedding import download, encoder, models
from recall.embedding.models import Model
from recall.errors import ModelError
from recall.store.database import Store
from recall.store.index import vectors
from recall.store.index.vectors import PlacedPassage

_EVENTS_PER_COMMIT = 100


def change_model(store: Store, model: Model) -> None:
    """The only way in which a store loses its vectors to another model, once that runs."""
    is_other = vectors.model_identity(store) != model.identity
    if is_other and not vectors.is_complete(store, model.identity):
        _load(store, model)
        vectors.adopt_model(store, model.identity)


def embed_next(store: Store, first: Model | None, threads: ThreadPoolExecutor) -> int | None:
    """One commit's worth, with the store's model, or with `first` if it has none.

    Returns how many messages that was, or None if there is no more to do.
    """
    stored = vectors.model_identity(store)
    model = models.in_use(store.caller, stored, first)
    if stored not in (None, model.identity):
        return None  # its files have changed
    if vectors.is_complete(store, model.identity):
        if vectors.has_any(store, model.identity) and not model.is_fetched:
            _load(store, model)  # queries need it too
        return None
    if not store.is_index_in_epoch():
        return None  # whoever derives the index afresh asks again
    running = _load(store, model)
    vectors.adopt_model(store, model.identity)
    return _embed_some(store, running, threads)


def _load(store: Store, model: Model) -> encoder.Encoder:
    """The running model. A failure is kept, so that searches can say why they lack vectors."""
    try:
        download.ensure(store.caller, model)
        return encoder.load(model)
    except ModelError as error:
        vectors.note_model_failure(store, model.identity, str(error))
        raise


def _embed_some(store: Store, running: encoder.Encoder, threads: ThreadPoolExecutor) -> int:
    epoch, waiting = vectors.newest_waiting(store, _EVENTS_PER_COMMIT)
    texts, placed = {}, []
    for prose in waiting:
        for digest, start, passage in vectors.split_passages(prose.text):
            texts[digest] = passage
            opens_prompt = prose.is_prompt and not start
            placed.append(
                PlacedPassage(digest, prose.session, opens_prompt, prose.event, start, len(passage))
            )
    missing = vectors.missing(store, texts)
    encoded = map(encoder.quantise, threads.map(running.encode, [texts[key] for key in missing]))
    vectors.add(store, epoch, waiting, dict(zip(missing, encoded, strict=True)), placed, _topic)
    return len(waiting)


def _topic(members: list[tuple[bytes, int]]) -> bytes:
    """The mean direction of a session's passages, in which a short one counts for less."""
    packed, lengths = zip(*members, strict=True)
    matrix = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32)
    weights = np.minimum(lengths, vectors.PASSAGE_LENGTH) / np.linalg.norm(matrix, axis=1)
    return encoder.quantise((matrix * weights[:, None]).sum(axis=0))
