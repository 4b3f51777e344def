"""Synthesis through `Recall`: by the user's model, or by the agent that is calling."""

from collections.abc import Callable, Iterator
from typing import Unpack

from recall import log
from recall.agents import calling
from recall.api.access import Facade
from recall.errors import BusyError, RecallError, UsageError
from recall.filters import FilterOptions
from recall.insights import model, prompt, synthesis
from recall.insights.answers import PageChange
from recall.insights.model import SynthesisError
from recall.insights.synthesis import SynthesisPlan


class Insights(Facade):
    def preview(
        self, *, backfill: bool, with_text: bool, **options: Unpack[FilterOptions]
    ) -> tuple[SynthesisPlan, list[str]]:
        """What would be sent, and `with_text` the very text of each request."""
        with self._access.filtered(_for_whole_turns(options)) as (store, filters):
            plan = synthesis.plan(
                store, model.load_config(self._caller), filters, backfill=backfill
            )
            quotations = [
                synthesis.prepare(store, plan, batch)[1] for batch in plan.batches if with_text
            ]
        return plan, [prompt.request(text, with_instructions=True) for text in quotations]

    def synthesize(
        self,
        announce: Callable[[SynthesisPlan], None],
        *,
        backfill: bool,
        **options: Unpack[FilterOptions],
    ) -> Iterator[PageChange]:
        """`announce` hears of the plan before anything is sent, and may raise to stop it."""
        with self._access.filtered(_for_whole_turns(options)) as (store, filters):
            store.require_writable()
            with synthesis.one_at_a_time(self._caller):
                plan = synthesis.plan(
                    store, model.load_config(self._caller), filters, backfill=backfill
                )
                announce(plan)
                yield from synthesis.carry_out(store, plan)

    def synthesize_automatically(self) -> None:
        caller = self._caller
        try:
            with self._access.reading() as store, synthesis.one_at_a_time(caller):
                synthesis.run_automatically(store, model.load_config(caller))
        except BusyError:
            log.note(caller, "automatic synthesis skipped: another is running")
        except RecallError as error:
            cause = error.cause if isinstance(error, SynthesisError) else str(error)
            log.note(caller, f"automatic synthesis failed: {cause}")
            synthesis.note_failure(caller, cause)
            raise

    def hand_to_agent(self, **options: Unpack[FilterOptions]) -> tuple[str, str, int] | None:
        with self._access.filtered(_for_whole_turns(options)) as (store, filters):
            store.require_writable()
            own = next((session.id for session in calling.calling_sessions(store)), None)
            return synthesis.hand_to_agent(store, model.load_config(self._caller), filters, own)

    def take_from_agent(self, batch: str, answer: str) -> list[PageChange]:
        with self._access.reading() as store:
            return synthesis.take_from_agent(store, batch, answer)


def _for_whole_turns(options: FilterOptions) -> FilterOptions:
    if options.get("kind") or options.get("type") or options.get("tool"):
        raise UsageError("synthesize reads whole turns, and takes no --kind, --type or --tool.")
    return options
