"""Noting, before a purge, which files' histories it leaves incomplete."""

import os
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator

from recall.paths import lineage
from recall.recovery import diffs
from recall.recovery.files import FileHistory, Files
from recall.store.connection import DAMAGE
from recall.store.database import Store
from recall.store.history import file_records, gaps
from recall.store.history.file_records import ToolRun
from recall.store.rewrite.delete import Deletion

_NAME = re.compile(r"[\w.@+-]+")


def mark_gaps(store: Store, selection: Deletion) -> None:
    going = set(file_records.events_of(store, selection.sessions))
    going = going.union(*selection.events.values())
    files = Files(store)
    records = file_records.of_events(store, list(going))
    touched = {path for r in records for path in (r.path, r.details.get("to")) if path}
    commands: dict[str | None, list[ToolRun]] = defaultdict(list)  # by folder, and by named word
    try:
        for run in file_records.commands(store, files.scope, [], list(going)):
            for key in {run.project, *_NAME.findall(run.text)}:
                commands[key].append(run)
    except DAMAGE:
        pass  # a damaged store must not stand in the way of a purge
    found = {}
    for path in file_records.paths_outside(store, going):
        keys = [*lineage(path), *_NAME.findall(os.path.basename(path))[-1:]]
        near = [run for key in keys for run in commands.get(key, ())]
        if near or path in touched:
            history = files.history(path)
            try:
                times = [*_commands(history, near, going)]
                times += _changes(history, going) if path in touched else ()
            except DAMAGE:
                times = [record.time for record in history.records if record.event in going]
            if times or path in touched:
                found[path] = times
    with store.history.transaction():
        for path, times in found.items():
            gaps.add(store.history, path, times, going)


def _changes(history: FileHistory, going: set[int]) -> Iterator[int]:
    """A read counts if it showed something new."""
    for transition in history.transitions(history.records):
        record, before, after = transition
        if record.event in going and (
            diffs.is_new(transition) or len(after.doubts) > len(before.doubts)
        ):
            yield record.time


def _commands(history: FileHistory, commands: list[ToolRun], going: set[int]) -> Iterator[int]:
    """One between each two records is enough."""
    staying = [record.time for record in history.records if record.event not in going]
    marked = {0}
    for run in sorted(commands, key=lambda run: run.time):
        stretch = bisect(staying, run.time)
        if stretch not in marked and history.effect_of(run, is_edited=True):
            marked.add(stretch)
            yield run.time
