"""What a purge, or a new redaction rule, takes from the insights.

Each function works out the library as it is to be. Nothing changes until that is saved.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from recall.insights import files
from recall.insights.library import Library
from recall.insights.pages import Facts, Made
from recall.privacy.redaction import Redactor
from recall.store.database import Store
from recall.store.history import insights
from recall.store.rewrite import delete, wipe
from recall.store.rewrite.delete import Deletion

Matcher = Callable[[bytes], bool]


class Forgetting(NamedTuple):
    library: Library
    removed: list[str]  # titles, or the names of the user's own files
    changed: list[str]
    is_needed: bool


def after_purge(
    store: Store, selection: Deletion, named: set[int], matches: Matcher | None
) -> Forgetting:
    """`named` are the copies of pages that are to go whatever their evidence."""
    library, before = Library(store), Library(store)
    paths = insights.page_copies(store)
    going = {paths[row] for row in named}
    matching = {path for row, path in paths.items() if row in selection.events}

    def remains(citation: str) -> bool:
        """The whole turn was read, so the loss of any of its events counts."""
        if not (cited := insights.cited(store, citation)):
            return True
        row, number = cited[0].row, cited[1]
        return row not in selection.sessions and not (
            row in selection.events
            and insights.exchange_holds_any(store, row, number, selection.events[row])
        )

    def without_text(text: str, name: str, is_touched: bool = False) -> str:
        is_reached = (
            selection.everywhere or is_touched or files.folder(store.caller, name) in matching
        )
        return _without(text, matches) if matches and is_reached else text

    for page in list(library.pages):
        kept = list(filter(remains, page.facts.evidence))
        is_touched, heading = kept != page.facts.evidence, page.words.partition("\n")[0]
        page.facts = replace(page.facts, evidence=kept)
        page.reword(without_text(page.words, page.name, is_touched))
        page.notes = without_text(page.notes, page.name, is_touched)
        is_gutted = not page.words.startswith(heading) or not (page.text or page.is_edited)
        if not kept or is_gutted or files.folder(store.caller, page.name) in going:
            library.pages.remove(page)
            library.ledger.made[page.id] = Made("", Facts(page.facts.kind, []))
    for name, made in library.deleted().items():
        is_quoted = matches and matches(made.title.encode())
        is_named = files.folder(store.caller, f"{name}.md") in going
        if is_quoted or is_named or not all(map(remains, made.facts.evidence)):
            library.ledger.made[name] = Made("", Facts(made.facts.kind, []))
    for name, text in list(library.others.items()):
        if files.folder(store.caller, name) in going:
            del library.others[name]
        elif name in (files.INDEX, files.FULL_LIST):
            above, below = (without_text(part, name) for part in files.around_block(text))
            if (above, below) != files.around_block(text):
                library.others[name] = files.with_block(above, [], below)
        else:
            library.others[name] = without_text(text, name)
    return _outcome(before, library)


def after_masking(store: Store, redactor: Redactor) -> Forgetting:
    library = Library(store)
    for page in library.pages:
        page.reword(files.redacted(page.words, redactor.redact))
        page.notes = files.redacted(page.notes, redactor.redact)
    for made in library.ledger.made.values():
        made.title = redactor.redact_value(made.title)
    for name, text in library.others.items():
        library.others[name] = files.redacted(text, redactor.redact)
    return _outcome(Library(store), library)


def adopt_built_in_rules(store: Store) -> None:
    """Bring pages that an older recall wrote under this one's rules."""
    masking = after_masking(store, Redactor())
    if masking.is_needed:
        masking.library.save()


def carry_out(store: Store, forgetting: Forgetting) -> None:
    """Before history changes, so that after a kill the same purge finds the rest to do."""
    forgetting.library.ledger.waiting = {}
    forgetting.library.save()
    with store.history.transaction():
        delete.drop_page_copies(store.history)
        wipe.schedule(store.history)


def _without(text: str, matches: Matcher) -> str:
    """Without the paragraphs that hold it; empty if it runs across several."""

    def holds(part: str) -> bool:
        return matches(part.encode(errors="replace"))

    rest = "".join(part for part in re.split(r"(?<=\n\n)", text) if not holds(part))
    return text if not holds(text) else "" if holds(rest) else rest.strip()


def _outcome(before: Library, after: Library) -> Forgetting:
    names = after.names()
    removed = [page.title for page in before.pages if page.name not in names]
    removed += [name for name in before.others if name not in names]
    changed = [page.title for page in after.pages if page not in before.pages]
    changed += [name for name, text in after.others.items() if text != before.others.get(name)]
    return Forgetting(
        after, removed, changed, bool(removed or changed) or before.ledger != after.ledger
    )
