"""What has been read, how far, and with what trouble."""

from collections.abc import Iterator
from typing import NamedTuple

from recall.store.connection import Database, number_list
from recall.store.database import Store
from recall.store.history import exclusions
from recall.store.history.incoming import Batch, UnitName
from recall.store.history.scope import Scope


class Unit(NamedTuple):
    row: int
    path: str
    key: str
    stamp: str | None
    plugin: str | None
    gone: bool
    has_failed: bool
    depends: str | None


class ReadProblem(NamedTuple):
    source: str
    path: str
    bad_lines: int
    message: str


def of_reader(store: Store, source: str, reader: int) -> list[Unit]:
    found = store.history.execute(
        "SELECT id, path, key, stamp, plugin, gone, problem IS NOT NULL AND NOT bad_lines, depends"
        " FROM units WHERE source = ? AND reader = ?",
        (source, reader),
    )
    return list(map(Unit._make, found))


def recent_keys(store: Store, source: str, reader: int, path: str, limit: int) -> list[str]:
    """The units of a database whose sessions ended last."""
    return store.history.column(
        "SELECT u.key FROM units u JOIN session_units ON unit = u.id"
        " JOIN sessions s ON s.id = session"
        " WHERE u.source = ? AND reader = ? AND u.path = ? ORDER BY ended DESC LIMIT ?",
        (source, reader, path, limit),
    )


def newest_depends(store: Store, source: str, reader: int) -> Iterator[tuple[str, str]]:
    """The reader's files and what they depend on, those with the latest sessions first."""
    for unit in store.history.column(
        "SELECT u.id FROM units u LEFT JOIN session_units ON unit = u.id"
        " LEFT JOIN sessions s ON s.id = session"
        " WHERE u.source = ? AND reader = ? AND depends IS NOT NULL AND NOT u.gone"
        " GROUP BY u.id ORDER BY max(ended) DESC NULLS FIRST",
        (source, reader),
    ):
        yield store.history.rows("SELECT path, depends FROM units WHERE id = ?", (unit,))[0]


def files_without_sessions(store: Store, source: str) -> list[str]:
    """The files of a source's first reader, if not one of them gave a session."""
    return store.history.column(
        "SELECT DISTINCT path FROM units WHERE source = ?1 AND reader = 0 AND stamp IS NOT NULL"
        " AND path NOT IN (SELECT path FROM units WHERE id IN withheld_units)"
        " AND NOT EXISTS (SELECT 1 FROM units JOIN session_units ON unit = id"
        "  WHERE source = ?1 AND reader = 0 AND NOT gone)",
        (source,),
    )


def abandon(db: Database, unit_rows: list[int]) -> None:
    """For units that no reader looks at any more. Should one again, they are read again."""
    db.execute(
        "UPDATE units SET problem = NULL, bad_lines = 0, stamp = NULL"
        " WHERE id IN (SELECT value FROM json_each(?))",
        (number_list(unit_rows),),
    )


def without_sessions_of(db: Database, source: str, batch: Batch) -> Batch:
    """The batch, less the sessions that a better source has stored."""
    sql = "SELECT 1 FROM sessions WHERE native_id = ? AND source = ? AND events > 0"
    parts = [
        part
        for part in batch.parts
        if not db.value(sql, (part.native_id, source))
        and not exclusions.purged_among(db, [exclusions.session_mark(source, part.native_id)])
    ]
    return batch._replace(parts=parts)


def take_over_sessions(db: Database, source: str, batch: Batch) -> None:
    """Move the batch's sessions here from the source that stored them first."""
    db.executemany(
        "UPDATE OR IGNORE sessions SET source = ? WHERE native_id = ? AND source = ?",
        [(batch.unit.source, part.native_id, source) for part in batch.parts if part.events],
    )


def in_scope(store: Store, scope: Scope) -> set[int]:
    found = store.history.column(
        f"SELECT unit FROM session_units JOIN sessions s ON s.id = session WHERE {scope.sessions}",
        scope.values,
    )
    return set(found)


def any_postponed(store: Store, source: str, reader: int) -> bool:
    """Whether a unit failed for a reason that passes by itself."""
    sql = (
        "SELECT 1 FROM units WHERE source = ? AND reader = ?"
        " AND stamp IS NULL AND problem IS NOT NULL AND NOT gone LIMIT 1"
    )
    return bool(store.history.value(sql, (source, reader)))


def where_read(store: Store, unit: int) -> UnitName | None:
    found = store.history.rows("SELECT source, reader, path, key FROM units WHERE id = ?", (unit,))
    return UnitName._make(found[0]) if found else None


def excludes_anything(store: Store, source: str) -> bool:
    """Whether a purge or .recallignore could be why a source has no sessions."""
    sql = "SELECT 1 FROM units WHERE source = ? AND id IN withheld_units LIMIT 1"
    return bool(store.history.value(sql, (source,)))


def cursor_of(store: Store, unit: int) -> bytes | None:
    cursor: bytes | None = store.history.value("SELECT cursor FROM cursors WHERE unit = ?", (unit,))
    return cursor


def problems(store: Store) -> list[ReadProblem]:
    found = store.history.execute(
        "SELECT source, path, sum(bad_lines), problem FROM units"
        " WHERE problem IS NOT NULL AND NOT gone GROUP BY source, path, problem ORDER BY 1, 2"
    )
    return list(map(ReadProblem._make, found))


def notes_with_problem(store: Store, scope: Scope, problem: str) -> list[str]:
    """The files of notes in scope that were read in spite of this problem."""
    return store.history.column(
        "SELECT u.path FROM units u CROSS JOIN session_units ON unit = u.id"
        " CROSS JOIN sessions s ON s.id = session WHERE bad_lines AND NOT u.gone"
        f" AND kind IN ('memory', 'note') AND {scope.sessions} AND problem = :problem ORDER BY 1",
        {**scope.values, "problem": problem},
    )


def file_counts(store: Store) -> dict[str, int]:
    return dict(
        store.history.rows(
            "SELECT source, count(DISTINCT path) FROM units"
            " WHERE NOT gone AND coalesce(stamp, problem) IS NOT NULL GROUP BY 1"
        )
    )


def record(db: Database, batch: Batch) -> tuple[int, int]:
    """Note how far the batch takes its unit. Returns the unit's row and generation."""
    unit, generation = db.rows(
        """
        INSERT INTO units
            (source, reader, path, key, rank, stamp, plugin, bad_lines, problem, depends)
        VALUES
            (:source, :reader, :path, :key, :rank, :stamp, :plugin, :bad_lines, :problem, :depends)
        ON CONFLICT DO UPDATE SET
            rank = :rank, stamp = :stamp, plugin = :plugin, gone = 0, depends = :depends,
            bad_lines = :bad_lines, problem = :problem, generation = generation + :restarts
        RETURNING id, generation
        """,
        {**batch._asdict(), **batch.unit._asdict()},
    )[0]
    if batch.cursor is None:
        db.execute("DELETE FROM cursors WHERE unit = ?", (unit,))
    else:
        db.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", (unit, batch.cursor))
    return unit, generation


def sessions_of(db: Database, unit: int) -> list[int]:
    return db.column("SELECT session FROM session_units WHERE unit = ?", (unit,))


def read_others_again(db: Database, session: int, unit: int) -> None:
    others = "SELECT unit FROM session_units WHERE session = :session AND unit != :unit"
    db.execute(
        f"UPDATE units SET stamp = NULL WHERE id IN ({others});"
        f"DELETE FROM cursors WHERE unit IN ({others});"
        f"INSERT OR REPLACE INTO meta SELECT 'read_again', 1 WHERE EXISTS ({others})",
        {"session": session, "unit": unit},
    )
