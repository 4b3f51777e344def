"""What has been read, how far, and with what trouble."""

from typing import NamedTuple

import apsw

from recall.store.connection import column, rows, value
from recall.store.database import Store
from recall.store.incoming import Batch
from recall.store.scope import Scope


class Unit(NamedTuple):
    row: int
    path: str
    key: str
    stamp: str | None
    plugin: str | None
    gone: bool
    troubled: bool
    depends: str | None


class Problem(NamedTuple):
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


def in_scope(store: Store, scope: Scope) -> set[int]:
    found = column(
        store.history,
        f"SELECT unit FROM session_units JOIN sessions s ON s.id = session WHERE {scope.sessions}",
        scope.values,
    )
    return set(found)


def cursor_of(store: Store, unit: int) -> bytes | None:
    cursor: bytes | None = value(
        store.history, "SELECT cursor FROM cursors WHERE unit = ?", (unit,)
    )
    return cursor


def problems(store: Store) -> list[Problem]:
    found = store.history.execute(
        "SELECT source, path, bad_lines, problem FROM units"
        " WHERE problem IS NOT NULL AND NOT gone ORDER BY source, path"
    )
    return list(map(Problem._make, found))


def file_counts(store: Store) -> dict[str, int]:
    return dict(
        rows(
            store.history,
            "SELECT source, count(DISTINCT path) FROM units WHERE NOT gone GROUP BY 1",
        )
    )


def record(db: apsw.Connection, batch: Batch) -> tuple[int, int]:
    """Note how far the batch takes its unit. Returns the unit's row and generation."""
    unit, generation = rows(
        db,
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


def sessions_of(db: apsw.Connection, unit: int) -> list[int]:
    return column(db, "SELECT session FROM session_units WHERE unit = ?", (unit,))


def read_others_again(db: apsw.Connection, session: int, unit: int) -> None:
    others = "SELECT unit FROM session_units WHERE session = :session AND unit != :unit"
    db.execute(
        f"UPDATE units SET stamp = NULL WHERE id IN ({others});"
        f"DELETE FROM cursors WHERE unit IN ({others});"
        f"INSERT OR REPLACE INTO meta SELECT 'read_again', 1 WHERE EXISTS ({others})",
        {"session": session, "unit": unit},
    )
