"""What a purge, or a new redaction rule, takes from the insights.

Each function works out the library as it is to be. Nothing changes until that is saved.
"""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from recall.insights import authorship, files
from recall.insights.library import Library
from recall.insights.pages import Facts, InsightPage, Made
from recall.privacy.redaction import Redactor
from recall.store.database import Store
from recall.store.history import insights
from recall.store.rewrite import delete, wipe
from recall.store.rewrite.delete import Deletion
from recall.text import one_line, with_blank_line

Matcher = Callable[[bytes], bool]


class Forgetting(NamedTuple):
    library: Library
    removed: list[str]  # titles, or the names of the user's own files
    changed: list[str]
    is_needed: bool
    remarks: list[str]  # what becomes of the user's own text in the pages that go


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

    doomed = []
    for page in list(library.pages):
        as_read = InsightPage(page.id, page.name, page.facts, page.words, page.notes)
        kept = list(filter(remains, page.facts.evidence))
        is_touched, heading = kept != page.facts.evidence, page.words.partition("\n")[0]
        page.facts = replace(page.facts, evidence=kept)
        page.reword(without_text(page.words, page.name, is_touched))
        page.notes = without_text(page.notes, page.name, is_touched)
        is_gutted = not page.words.startswith(heading) or not (page.text or page.is_edited)
        if not kept or is_gutted or files.folder(store.caller, page.name) in going:
            library.pages.remove(page)
            doomed.append(as_read)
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
    remarks = [
        remark for page in doomed for remark in _keep_own_text(store, library, page, matches)
    ]
    return _outcome(before, library)._replace(remarks=remarks)


def _keep_own_text(
    store: Store, library: Library, page: InsightPage, matches: Matcher | None
) -> list[str]:
    """Moves it to a file of the user's own. Returns what the preview says of that."""
    added, is_mixed, remarks = "", False, []
    if page.is_edited:
        words = files.without_block_remains(page.words)
        added, is_mixed = authorship.users_part(words, page.facts.sentences, page.facts.written)
    text = f"{added}\n\n{page.notes}".strip()
    if text := _without(text, matches) if matches else text:
        name = os.path.join(os.path.dirname(page.name), f"notes-{page.id}.md")
        library.others[name] = f"{with_blank_line(library.others.get(name, ''))}{text}\n"
        path = store.caller.abbreviate(files.folder(store.caller, name))
        remarks.append(f'your own text in "{page.title}" stays, in {path}: {one_line(text, 200)}')
    if is_mixed:
        path = store.caller.abbreviate(files.folder(store.caller, page.name))
        remarks.append(
            f'your edit of "{page.title}" cannot be separated from the purged words, and goes. '
            f"To keep any of it, first move that below the block in {path}"
        )
    return remarks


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
    """Without the paragraphs that hold it, or that it runs across."""

    def holds(part: str) -> bool:
        return matches(part.encode(errors="replace"))

    if not holds(text):
        return text
    parts = [part for part in re.split(r"(?<=\n\n)", text) if not holds(part)]
    while holds("".join(parts)):
        end = next(n for n in range(len(parts) + 1) if holds("".join(parts[:n])))
        start = next(n for n in reversed(range(end)) if holds("".join(parts[n:end])))
        del parts[start:end]
    return "".join(parts).strip()


def _outcome(before: Library, after: Library) -> Forgetting:
    names = after.names()
    removed = [page.title for page in before.pages if page.name not in names]
    removed += [name for name in before.others if name not in names]
    changed = [page.title for page in after.pages if page not in before.pages]
    changed += [name for name, text in after.others.items() if text != before.others.get(name)]
    return Forgetting(
        after, removed, changed, bool(removed or changed) or before.ledger != after.ledger, []
    )
