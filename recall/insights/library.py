"""The insights folder as a whole: read, changed in memory, and written back."""

import os
from contextlib import suppress

from recall.insights import evidence, files, ledger, listing, pages
from recall.insights.ledger import Made
from recall.insights.pages import Page
from recall.store.database import Store


class Library:
    """To change anything, hold the index lock from here to `save`."""

    def __init__(self) -> None:
        self.ledger = ledger.load()
        self.pages: list[Page] = []
        self.others: dict[str, str] = {}  # by name: the two lists, and the user's own files
        self._as_read = {name: files.read(files.folder(name)) for name in files.markdown_names()}
        for name, text in self._as_read.items():
            if page := pages.parse(name, text, self.ledger.made):
                self.pages.append(page)
            else:
                self.others[name] = text

    def names(self) -> set[str]:
        return {*self.others, *(page.name for page in self.pages)}

    def by_id(self) -> dict[str, Page]:
        return {page.id: page for page in self.pages}

    def deleted(self) -> dict[str, Made]:
        present = self.by_id()
        return {name: made for name, made in self.ledger.made.items() if name not in present}

    def save(self, store: Store) -> None:
        """The ledger comes last: after a kill, turns are read again rather than lost."""
        known = self.by_id()
        seen = {page.id: evidence.of(store, page.facts.evidence) for page in known.values()}
        for page in self.pages:
            self._write(page.name, listing.page_text(page, seen[page.id], known))
            self.ledger.made[page.id] = Made(page.title, page.facts)
        if self.pages or self._as_read.keys() & {files.INDEX, files.FULL_LIST}:
            self.others |= listing.lists(list(known.values()), seen, self.others)
        for name, text in self.others.items():
            self._write(name, text)
        for name in self._as_read.keys() - self.names():
            with suppress(FileNotFoundError):
                os.remove(files.folder(name))
        if self.ledger != ledger.Ledger():
            self.ledger.save()

    def _write(self, name: str, text: str) -> None:
        if text != self._as_read.get(name):
            files.write(files.folder(name), text)
