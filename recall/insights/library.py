"""The insights folder as a whole: read, changed in memory, written back, and backed up."""

import os
from contextlib import suppress

import msgspec

from recall.caller import Caller
from recall.insights import files, listing, pages
from recall.insights.pages import Facts, InsightPage, Ledger, Made
from recall.paths import is_within
from recall.privacy.redaction import Redactor
from recall.store.database import Store
from recall.store.history import insights

_PREFIX = "insights/"
_LONGEST_NAME = 200


class Library:
    """To change anything, hold the index lock from here to `save`."""

    def __init__(self, store: Store) -> None:
        self._store, caller = store, store.caller
        self.ledger = pages.load_ledger(store)
        self.pages: list[InsightPage] = []
        self.others: dict[str, str] = {}  # by name: the two lists, and the user's own files
        self._as_read = {
            name: files.read(files.folder(caller, name)) for name in files.markdown_names(caller)
        }
        for name, text in self._as_read.items():
            if page := pages.parse(name, text, self.ledger.made):
                self.pages.append(page)
            else:
                self.others[name] = text

    def names(self) -> set[str]:
        return {*self.others, *(page.name for page in self.pages)}

    def by_id(self) -> dict[str, InsightPage]:
        return {page.id: page for page in self.pages}

    def deleted(self) -> dict[str, Made]:
        present = self.by_id()
        return {name: made for name, made in self.ledger.made.items() if name not in present}

    def save(self) -> None:
        """The ledger comes last: after a kill, turns are read again rather than lost."""
        known = self.by_id()
        seen = {
            page.id: listing.evidence_of(self._store, page.facts.evidence)
            for page in known.values()
        }
        for page in self.pages:
            self._write(page.name, listing.page_text(page, seen[page.id], known))
            self.ledger.made[page.id] = Made(page.title, page.facts)
        if self.pages or self._as_read.keys() & {files.INDEX, files.FULL_LIST}:
            self.others |= listing.lists(list(known.values()), seen, self.others)
        for name, text in self.others.items():
            self._write(name, text)
        for name in self._as_read.keys() - self.names():
            with suppress(FileNotFoundError):
                os.remove(files.folder(self._store.caller, name))
        if self.ledger != pages.Ledger():
            self.ledger.save(self._store)

    def _write(self, name: str, text: str) -> None:
        if text != self._as_read.get(name):
            files.write(files.folder(self._store.caller, name), text)


def attachments(caller: Caller) -> dict[str, bytes]:
    """By their names in the data folder."""
    found = {}
    for name in [pages.LEDGER_NAME, *(_PREFIX + name for name in files.markdown_names(caller))]:
        with (
            suppress(FileNotFoundError, UnicodeEncodeError),
            open(caller.data_path(name), "rb") as file,
        ):
            found[name.encode().decode()] = file.read()
    return found


class Arrival:
    """Reads before history is merged, so that a format too new stops the import whole."""

    def __init__(self, store: Store, attached: dict[str, bytes]) -> None:
        self._library = Library(store)
        try:
            self._theirs = pages.parse_ledger(
                attached.get(pages.LEDGER_NAME, b'{"format": 1}'), "the backup"
            )
        except (ValueError, RecursionError, msgspec.DecodeError):
            self._theirs = Ledger()  # the pages carry their own evidence
        self._pages: list[InsightPage] = []
        self._others: dict[str, str] = {}
        for attachment, content in attached.items():
            if name := _safe_name(store.caller, attachment):
                text = content.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
                if page := pages.parse(name, text, self._theirs.made):
                    self._pages.append(page)
                else:
                    self._others[name] = text

    def merge(self, store: Store, redactor: Redactor) -> None:
        """No words here are replaced, and what was deleted, purged or ignored here stays out."""
        library = self._library

        def stored(facts: Facts) -> list[str]:
            return [citation for citation in facts.evidence if insights.cited(store, citation)]

        own, deleted, taken = library.by_id(), library.deleted(), library.names()
        for page in self._pages:
            page.facts.evidence = stored(page.facts)
            if ours := own.get(page.id):
                _add_facts(ours, page.facts)
            elif page.facts.evidence and page.id not in deleted and page.name not in taken:
                page.reword(files.redacted(page.words, redactor.redact))
                page.notes = files.redacted(page.notes, redactor.redact)
                library.pages.append(page)
        for name, text in self._others.items():
            if name in (files.INDEX, files.FULL_LIST):
                above, below = files.around_block(text)
                text = files.with_block(above, [], below)
            if name not in taken:
                library.others[name] = files.redacted(text, redactor.redact)
        for name in self._theirs.made.keys() - {page.id for page in self._pages} - own.keys():
            made = self._theirs.made[name]
            if made.facts.evidence != stored(made.facts):
                made = Made("", Facts(made.facts.kind, []))
            made.title = redactor.redact_value(made.title)
            library.ledger.made.setdefault(name, made)
        library.ledger.note_read(self._theirs.read, self._theirs.starts)
        library.save()


def _add_facts(page: InsightPage, theirs: Facts) -> None:
    facts = page.facts
    facts.evidence = list(dict.fromkeys([*facts.evidence, *theirs.evidence]))
    facts.related = sorted({*facts.related, *theirs.related})
    if not page.is_edited:
        facts.superseded_by = facts.superseded_by or theirs.superseded_by


def _safe_name(caller: Caller, attachment: str) -> str | None:
    """Only Markdown, and only where a new file can be made in the insights folder."""
    name = os.path.normpath(attachment.removeprefix(_PREFIX))
    is_plain = name.isprintable() and len(name.encode()) <= _LONGEST_NAME and name.endswith(".md")
    if not (is_plain and attachment.startswith(_PREFIX)) or ".md/" in name:
        return None
    path = os.path.realpath(files.folder(caller, name))
    is_inside = is_within(path, os.path.realpath(files.folder(caller)))
    is_blocked = os.path.isdir(path) or os.path.isfile(os.path.dirname(path))
    return name if is_inside and not is_blocked else None
