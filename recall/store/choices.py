"""What the user chose and no source can tell again: purges, and which sources to read.

A spare copy lies beside history.db, since one lost page there would bring purged text back.
"""

import json
import os
from contextlib import suppress
from typing import Any, NamedTuple

import xxhash

from recall import atomic
from recall.caller import Caller
from recall.store.connection import Database

SUFFIX = "-choices"
_OF_SOURCES = "key GLOB 'switch:*' OR key GLOB 'replacement:*'"


class Choices(NamedTuple):
    meta: list[Any]
    locations: list[Any]
    marks: list[int]


def machine(caller: Caller) -> str:
    """Names this home on this machine, and so outlasts any store in it."""
    facts: list[object] = [caller.home]
    with suppress(OSError):
        home = os.stat(caller.home)
        facts += [home.st_ino, getattr(home, "st_birthtime", None)]
    with suppress(OSError), open("/etc/machine-id", "rb") as file:
        facts.append(file.read())
    if not any(facts[2:]):  # the last resort, since it changes with the network
        facts.append(os.uname().nodename)
    return xxhash.xxh3_128_hexdigest(ascii(facts).encode())


def folder(caller: Caller) -> int:
    """Tells the stores of one home apart."""
    return xxhash.xxh32_intdigest(os.fsencode(os.path.realpath(caller.data_path())))


def of_sources(db: Database) -> Choices:
    return Choices(
        db.rows(f"SELECT key, value FROM meta WHERE {_OF_SOURCES}"),
        db.rows("SELECT source, path FROM locations"),
        [],
    )


def add(db: Database, choices: Choices) -> None:
    """What `db` says already stands."""
    db.executemany("INSERT OR IGNORE INTO meta VALUES (?, ?)", choices.meta)
    db.executemany("INSERT OR IGNORE INTO locations VALUES (?, ?)", choices.locations)
    db.executemany("INSERT OR IGNORE INTO purged VALUES (?)", zip(choices.marks))


def update_spare(caller: Caller, db: Database, path: str) -> None:
    own, (meta, locations, _) = machine(caller), of_sources(db)
    if db.get_meta("machine") != own:
        db.set_meta("machine", own)
    if db.get_meta("folder") != folder(caller):
        db.set_meta("folder", folder(caller))
    # Marks are only ever added, so the first line tells whether anything has changed.
    count = db.value("SELECT count(*) FROM purged")
    first = json.dumps([[*meta, ("machine", own)], locations, count]).encode() + b"\n"
    with suppress(FileNotFoundError), open(path + SUFFIX, "rb") as file:
        if file.readline() == first:
            return
    atomic.write(path + SUFFIX, first + json.dumps(db.column("SELECT mark FROM purged")).encode())


def spare(path: str) -> Choices | None:
    import msgspec

    summary = tuple[list[tuple[str, str | int | None]], list[tuple[str, str]], int]
    with suppress(OSError, msgspec.DecodeError), open(path + SUFFIX, "rb") as file:
        meta, locations, _ = msgspec.json.decode(file.readline(), type=summary)
        marks = msgspec.json.decode(file.read(), type=list[int])
        return Choices(meta, locations, [mark for mark in marks if -(1 << 63) <= mark < 1 << 63])
    return None
