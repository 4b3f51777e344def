"""Reading a model's answer, of which nothing is trusted, and working it into the pages."""

import json
import re
from typing import NamedTuple

import msgspec

from recall.insights import authorship, listing
from recall.insights.library import Library
from recall.insights.model import SynthesisError
from recall.insights.pages import KINDS, TITLE_WIDTH, Assignment, Facts, InsightPage
from recall.privacy.own_output import SYNTHESIS_TAG, restored
from recall.privacy.redaction import Redactor
from recall.store.database import Store
from recall.text import one_line, sanitise

_MOST_INSIGHTS = 100
_LONGEST_TEXT = 3_000
_BROADEST_KIND = "learning"
# What could pass for recall's own block, or have a Markdown viewer fetch or run something.
_ACTIVE_MARKUP = re.compile(
    r"<(?=!--|(?:img|script|iframe|object|embed|link|style|svg|video|audio)\b[^<>]{0,500}=)"
    r"|!(?=\[[^\]\n]{0,500}\][(\[])",
    re.IGNORECASE,
)
# What moves a terminal's cursor or erases, bare or as JSON spells it. Colours are harmless.
_REDRAWING = re.compile(r"\x1b(?:\[[\d;]*[@A-Za-df]|[78DEM])|\[\d+D\\u001[bB]|\x08|\r(?![\r\n])")

_SAME_TITLE = 0.7  # the share of words by which a title passes for one that the user deleted


class Proposal(msgspec.Struct):
    evidence: list[str] | str
    kind: str = ""
    title: str = ""
    text: str = ""
    updates: str = ""
    supersedes: str = ""
    related: list[str] = []

    @property
    def words(self) -> str:
        return f"# {self.title}\n\n{self.text}"


def parse(answer: str, redactor: Redactor) -> list[Proposal]:
    """Models put fences, remarks and their thinking around the object; the last one counts."""
    if _REDRAWING.search(answer, max(0, answer.find("{")), answer.rfind("}") + 1):
        raise SynthesisError(
            "the model's command redraws its answer for a terminal, which garbles it",
            "Turn off its word wrap or live display; for Ollama, add --nowordwrap.",
        )
    answer = sanitise(answer)
    starts = [match.start() for match in re.finditer(r'\{\s*"insights"\s*:', answer)]
    try:
        if not starts or SYNTHESIS_TAG in answer:
            raise ValueError('it holds no {"insights": [...]} of its own')
        items = json.JSONDecoder(strict=False).raw_decode(answer, starts[-1])[0]["insights"]
        given = [
            {name: value for name, value in item.items() if value is not None}
            for item in msgspec.convert(items, list[dict[str, object]])
        ]
        if len(given) > _MOST_INSIGHTS:
            raise ValueError(f"it has over {_MOST_INSIGHTS} insights")
        return [_cleaned(item, redactor) for item in msgspec.convert(given, list[Proposal])]
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SynthesisError(
            "the model's answer is malformed",
            "No insight was changed by it.",
            redactor.redact_value(str(error)),
        ) from error


def _cleaned(proposal: Proposal, redactor: Redactor) -> Proposal:
    def clean(text: str) -> str:
        plain: str = redactor.redact_value(restored(sanitise(text)))
        return _ACTIVE_MARKUP.sub(lambda mark: "&lt;" if mark[0] == "<" else "! ", plain).strip()

    kind = proposal.kind.strip().lower()
    proposal.kind = kind if kind in KINDS else _BROADEST_KIND
    proposal.title = one_line(clean(proposal.title), TITLE_WIDTH)
    text = clean(proposal.text)
    proposal.text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    if not (proposal.updates or (proposal.title and proposal.text)):
        raise ValueError("a new insight needs a title and a text")
    return proposal


class PageChange(NamedTuple):
    what: str  # added, updated, confirmed, superseded or dropped
    title: str
    id: str | None = None
    name: str | None = None


def merge(
    store: Store, library: Library, batch: Assignment, proposals: list[Proposal]
) -> list[PageChange]:
    if proposals and not any(_cited(batch, proposal) for proposal in proposals):
        raise SynthesisError(
            "the model's answer cites no turn that was sent",
            "Each `evidence` must copy ids that follow `---`. If it recurs, try another model.",
        )
    merger = _Merger(store, library, batch)
    placed = [(proposal, merger.place(proposal)) for proposal in proposals]
    names = {name: name for name in batch.shown}
    names |= {proposal.title: page.id for proposal, page in placed if page}
    for proposal, page in placed:
        if page:
            related = {names[name] for name in proposal.related if name in names}
            page.facts.related = sorted({*page.facts.related, *related} - {page.id})
    return merger.changes


def _cited(batch: Assignment, proposal: Proposal) -> list[str]:
    """Models put brackets, dates and the like around an id, or leave out its source."""
    evidence = proposal.evidence
    text = evidence if isinstance(evidence, str) else " ".join(evidence)
    return [
        full
        for short, full in batch.citations.items()
        for name in (short, full, short.partition(":")[2])
        if name in text and re.search(rf"(?<![\w:-]){re.escape(name)}(?!\d)", text)
    ]


class _Merger:
    def __init__(self, store: Store, library: Library, batch: Assignment) -> None:
        self.changes: list[PageChange] = []
        self._store = store
        self._library = library
        self._batch = batch
        self._deleted = library.deleted()
        # The model may change only what it was shown.
        self._shown = {page.id: page for page in library.pages if page.id in batch.shown}

    def place(self, proposal: Proposal) -> InsightPage | None:
        cited = _cited(self._batch, proposal)
        cited = [name for name in dict.fromkeys(cited) if self._latest([name]) is not None]
        earlier = self._shown.get(proposal.supersedes)
        page = self._shown.get(proposal.updates) or self._with_title(proposal.title, earlier)
        is_whole = proposal.title and proposal.text
        if not cited or not (page or (is_whole and not self._was_deleted(proposal))):
            self.changes.append(PageChange("dropped", proposal.title))
            return None
        if page:
            self._update(page, proposal, cited)
        else:
            page = self._add(proposal, cited)
        if earlier and earlier is not page:
            self._supersede(earlier, page)
        return page

    def _add(self, proposal: Proposal, cited: list[str]) -> InsightPage:
        taken = {*self._library.ledger.made, *self._library.by_id()}
        name = authorship.digest(f"{proposal.words}{cited}")
        while name in taken or f"{name}.md" in self._library.others:
            name = authorship.digest(name)
        page = InsightPage(name, f"{name}.md", Facts(proposal.kind, cited))
        page.reword(proposal.words)
        self._library.pages.append(page)
        self._note("added", page)
        return page

    def _update(self, page: InsightPage, proposal: Proposal, cited: list[str]) -> None:
        page.facts.evidence = list(dict.fromkeys([*page.facts.evidence, *cited]))
        words = f"# {proposal.title or page.title}\n\n{proposal.text or page.text}"
        if page.id in self._shown and not page.is_edited and words != page.words:
            page.reword(words)
            self._note("updated", page)
        else:
            self._note("confirmed", page)

    def _supersede(self, earlier: InsightPage, later: InsightPage) -> None:
        """The evidence says which is later: a backfill meets old turns after new ones."""
        if (self._latest(earlier.facts.evidence) or 0) > (self._latest(later.facts.evidence) or 0):
            earlier, later = later, earlier
        if earlier.is_edited or later.facts.superseded_by:
            later.facts.related = [*later.facts.related, earlier.id]
        else:
            earlier.facts.superseded_by = later.id
            self._note("superseded", earlier)

    def _with_title(self, title: str, apart_from: InsightPage | None) -> InsightPage | None:
        added = {change.id for change in self.changes}
        for page in self._library.pages:
            is_open = (page.id in self._shown or page.id in added) and page is not apart_from
            if is_open and title and page.title.casefold() == title.casefold():
                return page
        return None

    def _was_deleted(self, proposal: Proposal) -> bool:
        words = _words(proposal.title)
        return proposal.updates in self._deleted or any(
            len(words & other) >= _SAME_TITLE * len(words | other) > 0
            for made in self._deleted.values()
            if not made.facts.superseded_by and (other := _words(made.title))
        )

    def _latest(self, citations: list[str]) -> int | None:
        seen = listing.evidence_of(self._store, citations)
        return seen.latest if seen.occurrences else None

    def _note(self, what: str, page: InsightPage) -> None:
        self.changes.append(PageChange(what, page.title, page.id, page.name))


def _words(title: str) -> set[str]:
    return set(re.findall(r"\w+", title.casefold()))
