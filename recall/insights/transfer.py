"""Insights in a backup."""

import os
from contextlib import suppress

import msgspec

from recall.ingest.redaction import Redactor
from recall.insights import files, ledger, pages
from recall.insights.ledger import Facts, Ledger, Made
from recall.insights.library import Library
from recall.insights.pages import Page
from recall.paths import data_path, is_within
from recall.store import insights
from recall.store.database import Store

_PREFIX = "insights/"
_LONGEST_NAME = 200


def attachments() -> dict[str, bytes]:
    """By their names in the data folder."""
    found = {}
    for name in [ledger.NAME, *(_PREFIX + name for name in files.markdown_names())]:
        with suppress(FileNotFoundError, UnicodeEncodeError), open(data_path(name), "rb") as file:
            found[name.encode().decode()] = file.read()
    return found


class Arrival:
    """Reads before history is merged, so that a format too new stops the import whole."""

    def __init__(self, attached: dict[str, bytes]) -> None:
        self._library = Library()
        try:
            self._theirs = ledger.parse(attached.get(ledger.NAME, b'{"format": 1}'), "the backup")
        except (ValueError, RecursionError, msgspec.DecodeError):
            self._theirs = Ledger()  # the pages carry their own evidence
        self._pages: list[Page] = []
        self._others: dict[str, str] = {}
        for attachment, content in attached.items():
            if name := _safe_name(attachment):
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
        library.save(store)


def _add_facts(page: Page, theirs: Facts) -> None:
    facts = page.facts
    facts.evidence = list(dict.fromkeys([*facts.evidence, *theirs.evidence]))
    facts.related = sorted({*facts.related, *theirs.related})
    if not page.is_edited:
        facts.superseded_by = facts.superseded_by or theirs.superseded_by


def _safe_name(attachment: str) -> str | None:
    """Only Markdown, and only where a new file can be made in the insights folder."""
    name = os.path.normpath(attachment.removeprefix(_PREFIX))
    is_plain = name.isprintable() and len(name.encode()) <= _LONGEST_NAME and name.endswith(".md")
    if not (is_plain and attachment.startswith(_PREFIX)) or ".md/" in name:
        return None
    path = os.path.realpath(files.folder(name))
    is_inside = is_within(path, os.path.realpath(files.folder()))
    is_blocked = os.path.isdir(path) or os.path.isfile(os.path.dirname(path))
    return name if is_inside and not is_blocked else None
