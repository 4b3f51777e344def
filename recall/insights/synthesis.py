"""A run: plan the batches, have a model or the calling agent answer each, and apply the answers."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from recall import locks, log, times
from recall.caller import Caller
from recall.errors import BusyError, RecallError
from recall.filters import Filters
from recall.insights import answers, files, material, model, pages, prompt
from recall.insights.answers import PageChange
from recall.insights.library import Library
from recall.insights.material import Excerpt
from recall.insights.model import Config, SynthesisError
from recall.insights.pages import Assignment
from recall.insights.trigger import INSIDE_A_RUN
from recall.privacy.redaction import Redactor
from recall.store.database import Store

MOST_BATCHES = 4  # of a run that did not ask first

_AGENT_BATCH_TOKENS = 5_000  # Claude Code cuts a command's output at 30,000 characters
_MOST_WAITING = 8
_DAY = 24 * 3600 * 1000

_LAST_FAILURE = "synthesis.failed"


class SynthesisPlan(NamedTuple):
    config: Config
    batches: list[list[Excerpt]]
    turns_left: int  # for a later run
    starts: dict[str, int]
    epoch: str
    allowed: tuple[str, ...]  # the sources whose insights may go along

    @property
    def excerpts(self) -> list[Excerpt]:
        return [excerpt for batch in self.batches for excerpt in batch]

    @property
    def most_tokens(self) -> int:
        """With the instructions, and as much of the notebook as may go with each batch."""
        extra = (
            material.tokens(prompt.INSTRUCTIONS) + self.config.batch_tokens // prompt.NOTEBOOK_SHARE
        )
        return sum(material.tokens(e.text) for e in self.excerpts) + extra * len(self.batches)


@contextmanager
def one_at_a_time(caller: Caller) -> Iterator[None]:
    if caller.environment.get(INSIDE_A_RUN):
        raise RecallError("the model's command must not start `recall synthesize` itself.")
    with ExitStack() as stack:
        try:
            stack.enter_context(locks.hold(caller, "synthesis", 0))
        except BusyError as error:
            raise BusyError("another synthesis is running. Try again when it is done.") from error
        yield


def plan(
    store: Store, config: Config, filters: Filters, *, backfill: bool = False
) -> SynthesisPlan:
    whole = _everything(store, config, filters, backfill)
    return whole if backfill else _only(whole, whole.batches[:MOST_BATCHES])


def _everything(store: Store, config: Config, filters: Filters, backfill: bool) -> SynthesisPlan:
    """Naming sources in the filters allows them for this run."""
    allowed = config.sources + filters.sources
    config = config._replace(sources=filters.sources or config.sources)
    epoch = store.epoch
    turns, starts = material.unread(
        store, filters._replace(sources=config.sources), pages.load_ledger(store), backfill=backfill
    )
    batches: list[list[Excerpt]] = []
    room = 0
    for excerpt in material.excerpts(store, turns, config.session_tokens):
        if (size := material.tokens(excerpt.text)) > room:
            batches.append([])
            room = config.batch_tokens
        batches[-1].append(excerpt)
        room -= size
    return SynthesisPlan(config, batches, 0, starts, epoch, allowed)


def _only(whole: SynthesisPlan, batches: list[list[Excerpt]]) -> SynthesisPlan:
    part = whole._replace(batches=batches)
    turns = [sum(len(excerpt.replies) for excerpt in some.excerpts) for some in (whole, part)]
    return part._replace(turns_left=turns[0] - turns[1])


def carry_out(store: Store, plan: SynthesisPlan) -> Iterator[PageChange]:
    """Each batch is saved as it is answered, so an interrupted run goes on where it stopped."""
    if not plan.batches:
        with store.writing():
            Library(store).save()  # the lists follow the user's edits and deletions
    for done, excerpts in enumerate(plan.batches):
        store.observer.advance("Synthesizing", done, len(plan.batches))
        batch, quotation = prepare(store, plan, excerpts)
        _require_unpurged(store, batch)
        yield from _apply(store, batch, model.ask(store.caller, plan.config, quotation))
    _clear_failure(store.caller)
    store.observer.advance("Synthesizing", 1, 1)


def prepare(store: Store, plan: SynthesisPlan, excerpts: list[Excerpt]) -> tuple[Assignment, str]:
    """The batch, and all the data that goes to the model for it."""
    turns = "\n\n".join(excerpt.text for excerpt in excerpts)
    notebook = prompt.Notebook(store, Library(store), plan.allowed)
    entries = notebook.bearing_on(turns, plan.config.batch_tokens)
    batch = Assignment(
        plan.epoch,
        {short: full for excerpt in excerpts for short, full in excerpt.citations.items()},
        list(entries),
        {pages.session_key(excerpt.session): excerpt.replies for excerpt in excerpts},
        plan.starts,
    )
    return batch, prompt.data(entries, turns)


def _apply(store: Store, batch: Assignment, answer: str) -> list[PageChange]:
    proposals = answers.parse(answer, Redactor(store.caller))
    with store.writing():
        _require_unpurged(store, batch)
        library = Library(store)  # afresh: the user may have edited a page while the model thought
        changes = answers.merge(store, library, batch, proposals)
        record = library.ledger
        record.note_read(batch.replies, batch.starts)
        record.waiting = {name: other for name, other in record.waiting.items() if other != batch}
        library.save()
    return changes


def _require_unpurged(store: Store, batch: Assignment) -> None:
    if batch.epoch != store.epoch:
        raise SynthesisError("history was purged during this run", "Run it again.")


def hand_to_agent(
    store: Store, config: Config, filters: Filters, calling: str | None
) -> tuple[str, str, int] | None:
    """A batch's name, its data and the turns left over. The calling session goes first."""
    size = min(config.batch_tokens, _AGENT_BATCH_TOKENS)
    config = config._replace(batch_tokens=size, session_tokens=min(config.session_tokens, size))
    if config.command:  # the settings name sources for that command, not for the agent's provider
        config = config._replace(sources=Config().sources)
    whole = _everything(store, config, filters, backfill=False)
    chosen, room = [], size
    for excerpt in sorted(
        whole.excerpts, key=lambda e: (e.session.id != calling, -e.session.ended)
    ):
        if material.tokens(excerpt.text) <= room:
            room -= material.tokens(excerpt.text)
            chosen.append(excerpt)
    if not chosen:
        return None
    batch, quotation = prepare(store, whole, chosen[::-1])
    name = os.urandom(4).hex()
    with store.writing():
        record = pages.load_ledger(store)
        record.waiting = dict([*record.waiting.items(), (name, batch)][-_MOST_WAITING:])
        record.save(store)
    return name, quotation, _only(whole, [chosen]).turns_left


def take_from_agent(store: Store, name: str, answer: str) -> list[PageChange]:
    if not (batch := pages.load_ledger(store).waiting.get(name)):
        raise RecallError(
            f"no batch {name!r} awaits an answer. `recall synthesize --material` gives one."
        )
    return _apply(store, batch, answer)


def run_automatically(store: Store, config: Config) -> None:
    """Needs `one_at_a_time`. A run that fails counts towards the cap too."""
    chosen = plan(store, config, Filters())
    with store.writing():
        record = pages.load_ledger(store)
        recent = [moment for moment in record.automatic_runs if moment > times.now() - _DAY]
        if chosen.batches and len(recent) >= config.daily_runs:
            return log.note(store.caller, "automatic synthesis skipped: `daily_runs` is reached")
        record.automatic_runs = [*recent, times.now()] if chosen.batches else recent
        record.save(store)
    changes = list(carry_out(store, chosen))
    used = model.credential(store.caller, config).clause
    return log.note(store.caller, f"automatic synthesis done: {len(changes)} changes{used}")


def note_failure(caller: Caller, cause: str) -> None:
    """Keep why an automatic run failed, for `recall doctor`. The cause must quote no history."""
    with suppress(OSError):
        files.write(
            caller.data_path(_LAST_FAILURE),
            f"{times.short(times.local(caller, times.now()))}: {cause}",
        )


def last_failure(caller: Caller) -> str:
    return files.read(caller.data_path(_LAST_FAILURE))


def _clear_failure(caller: Caller) -> None:
    with suppress(FileNotFoundError):
        os.remove(caller.data_path(_LAST_FAILURE))
