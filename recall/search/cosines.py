"""How near in meaning the likely messages and sessions are to a query."""

from heapq import nlargest

from recall.search.keywords import WordScores
from recall.store.database import Store
from recall.store.scope import Scope

_FULL_PASSAGE = 150  # characters; a shorter passage is near too many things
_PASSAGES_PER_CANDIDATE = 4
_WORDED_PER_CANDIDATE = 2


class Cosines:
    """Empty until measured, as in a search by words."""

    def __init__(self) -> None:
        self.sessions: set[int] = set()
        self.messages: dict[int, float | None] = {}  # None: it has no vector yet
        self.starts: dict[int, int] = {}  # of each message's nearest passage
        self.prompts: dict[int, float] = {}  # by session
        self.topics: dict[int, float] = {}  # by session
        self.closest = 0.0

    def measure(
        self,
        store: Store,
        vector: bytes,
        scope: Scope,
        words: WordScores,
        best_by_words: list[int],
        depth: int,
    ) -> None:
        """Measure the sessions of these events and of the nearest passages, `depth` at least."""
        from recall.store.matching import Neighbours

        neighbours = Neighbours(store, vector, scope, words.required)
        passages = neighbours.nearest(_PASSAGES_PER_CANDIDATE * depth)
        sessions = {*words.sessions_of(best_by_words), *(passage.session for passage in passages)}
        passages += neighbours.nearest_in_each(sessions if len(sessions) >= depth else None)
        self.sessions = sessions | {passage.session for passage in passages}
        self.topics = neighbours.topics(self.sessions)

        worded = nlargest(_WORDED_PER_CANDIDATE * depth, words.prose, key=words.prose.__getitem__)
        worded += filter(words.prose.__contains__, best_by_words)
        pairs = {(words.session_of(event), event) for event in worded}
        pairs = {pair for pair in pairs if pair[0] in self.sessions}
        passages += neighbours.of_events(pairs)

        best: dict[int, float] = {}
        admitted = set(words.admit([passage.event for passage in passages]))
        for session, opens_prompt, event, start, length, cosine in passages:
            if event in admitted:
                weighed = cosine * min(1, length / _FULL_PASSAGE) ** 0.25
                if weighed > best.get(event, -1):
                    best[event], self.starts[event] = weighed, start
                if opens_prompt:
                    self.prompts[session] = max(cosine, self.prompts.get(session, 0))
        self.messages = {**dict.fromkeys(event for _, event in pairs), **best}
        self.closest = max(best.values(), default=0)
