"""Looking at the store from outside, as someone with the disk would."""

import subprocess
from contextlib import closing

import apsw

from recall.compression import zstd

_FRAME_START = b"\x28\xb5\x2f\xfd"


def query(path, sql, values=None):
    with closing(apsw.Connection(str(path))) as db:
        db.set_busy_timeout(30_000)
        return db.execute(sql, values).fetchall()


def traces(*places):
    """In lower case: every byte of these files or folders, every compressed text that can still
    be unpacked, free pages included, and every word of a full-text index."""
    files = [f for place in places for f in (place, *place.rglob("*")) if f.is_file()]
    files = [file for file in files if "models" not in file.parts]
    contents = [file.read_bytes() for file in files]
    found = list(contents)
    for file, content in zip(files, contents, strict=True):
        found += _unpacked(content)
        if content.startswith(b"SQLite format 3"):
            found += _inside(file)
    return b"\n".join(found).decode(errors="replace").lower()


def _unpacked(content):
    at = -1
    while (at := content.find(_FRAME_START, at + 1)) >= 0:
        try:
            yield zstd.ZstdDecompressor().decompress(content[at : at + (1 << 20)])
        except zstd.ZstdError:
            continue


def _inside(file):
    with closing(apsw.Connection(str(file), apsw.SQLITE_OPEN_READONLY)) as db:
        for name, sql in db.execute("SELECT name, sql FROM sqlite_schema").fetchall():
            if name == "blocks":
                yield from (
                    zstd.decompress(row[0]) for row in db.execute("SELECT data FROM blocks")
                )
            elif "USING fts5 " in (sql or ""):
                db.execute(f"CREATE VIRTUAL TABLE temp.v_{name} USING fts5vocab(main, {name}, row)")
                yield from (row[0].encode() for row in db.execute(f"SELECT term FROM v_{name}"))


def texts(home, session):
    return [event["text"] for event in home.events(session)]


def session_ids(home):
    return {session["id"] for session in home.results("sessions", "--all", "-n", 10_000)}


def snapshot(home):
    """Every stored event, and how many the full-text index finds. Both files must be sound."""
    history, search = home.data / "history.db", home.data / "search.db"
    for path in (history, search):
        assert query(path, "PRAGMA integrity_check") == [("ok",)]
    blocks = {
        row: zstd.decompress(data) for row, data in query(history, "SELECT id, data FROM blocks")
    }
    events = [
        (*fields, hash(blocks[block][start : start + length]))
        for *fields, block, start, length in query(
            history,
            "SELECT native_id, gone, events, number, turn, type, time, standing, block, start,"
            " length FROM events JOIN sessions s ON s.id = session ORDER BY native_id, number",
        )
    ]
    words = ("question", "answer", "make", "wombat")
    counts = [f"SELECT count(*) FROM {t}('{word}')" for t in ("prose", "tools") for word in words]
    return events, query(search, ";".join(counts))


def is_running(group):
    """Whether any process of this process group is still alive."""
    listing = subprocess.run(["ps", "-A", "-o", "pgid=,stat="], capture_output=True, text=True)
    states = (line.split() for line in listing.stdout.splitlines())
    return any(int(pgid) == group and not state.startswith("Z") for pgid, state in states)
