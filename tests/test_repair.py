"""`recall doctor --fix` on a damaged history.db."""

import random
import resource
import shutil
import subprocess
import time
from contextlib import closing

import apsw
import pytest
from support.disk import query, session_ids, texts, traces
from support.home import RECALL
from support.proofs import effort

from recall.caller import Caller
from recall.compression import zstd
from recall.store.rewrite import damage, repair

PAGE = 4096
CHOICES = """
SELECT * FROM purged; SELECT * FROM locations; SELECT * FROM meta WHERE key GLOB 'switch:*'
"""


class Stored:
    """A store of many pages, with a purge and a choice of sources."""

    def __init__(self, home):
        chance = random.Random(0)
        self.sessions = [home.claude(f"s{n}") for n in range(60)]
        for session in self.sessions:
            session.user("ask " * 30).assistant(chance.randbytes(chance.randrange(4000)).hex())
            session.tool("Write", {"file_path": f"/work/{session.name}", "content": "x"}, "done")
        self.doomed = home.claude("doomed").user("wombat")
        home.run("purge", "--session", self.doomed.id, "--yes")
        self.path = home.data / "history.db"
        query(self.path, "INSERT INTO locations VALUES ('pi', '/elsewhere')")
        query(self.path, "INSERT INTO meta VALUES ('secrets:a', 'c0ffee-hashes')")
        home.run("sources", "remove", "codex")
        self.bytes, self.events = self.path.read_bytes(), events_in(self.path)
        self.choices = query(self.path, CHOICES)
        self.pages = query(
            self.path, "SELECT name, pagetype, pageno, path, ncell FROM dbstat ORDER BY name, path"
        )

    def zero(self, table, kind):
        number = next(page[2] for page in self.pages if page[:2] == (table, kind))
        with self.path.open("r+b") as file:
            file.seek((number - 1) * PAGE)
            file.write(bytes(PAGE))

    def needs(self):
        """The pages of each event's row and text, as SQLite itself tells them."""
        found = {}
        for table in ("events", "blocks"):
            rows, cells = iter(query(self.path, f"SELECT id FROM {table} ORDER BY id")), {}
            for name, kind, number, path, count in self.pages:
                if (name, kind) == (table, "leaf"):
                    for cell in range(count):
                        cells[f"{path}{cell:03x}"] = found[table, next(rows)[0]] = {number}
                elif (name, kind) == (table, "overflow"):
                    cells[path.split("+")[0]].add(number)
        return {
            row: found["events", row] | found["blocks", block]
            for row, block in query(self.path, "SELECT id, block FROM events")
        }


@pytest.fixture
def stored(home):
    return Stored(home)


def events_in(path):
    blocks = {
        row: zstd.decompress(data) for row, data in query(path, "SELECT id, data FROM blocks")
    }
    return {
        row: (session, number, blocks[block][start : start + length])
        for row, session, number, block, start, length in query(
            path, "SELECT id, session, number, block, start, length FROM events"
        )
    }


def spoil(content, chance):
    """Returns the pages that it hit."""
    hit, count = set(), len(content) // PAGE
    for _ in range(chance.choice([1, 1, 3, 20])):
        number = chance.choice([1, *chance.choices(range(1, count + 1), k=9)])
        at = (number - 1) * PAGE
        hit.add(number)
        if (kind := chance.randrange(3)) < 2:
            content[at : at + PAGE] = chance.randbytes(PAGE) if kind else bytes(PAGE)
        else:
            for _ in range(8):
                content[at + chance.randrange(100, PAGE)] ^= 1 << chance.randrange(8)
    if chance.random() < 0.3:
        del content[chance.randrange(len(content)) :]
    return hit | set(range(len(content) // PAGE + 1, count + 1))


def test_random_damage_costs_only_the_events_that_it_hit(home, stored):
    needs, caller = stored.needs(), Caller.of_process()
    spare = (home.data / "history.db-choices").read_bytes()
    for seed in range(effort(40, 1500)):
        shutil.rmtree(home.data)
        content = bytearray(stored.bytes)
        hit = spoil(content, random.Random(seed))
        home.write(stored.path, bytes(content))
        home.write(f"{stored.path}-choices", spare)
        if repair.repair(caller):
            assert [kept.read_bytes() for kept in home.data.glob("damaged-*.db")] == [content], seed
        assert damage.in_store(str(stored.path)) is None, seed
        saved = events_in(stored.path)
        for row, pages in needs.items():
            assert pages & hit or saved.get(row) == stored.events[row], seed
        assert set(query(stored.path, CHOICES)) >= set(stored.choices), seed


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        ("sqlite_schema", "internal"),
        ("sessions", "leaf"),
        ("units", "leaf"),
        ("blocks", "internal"),
    ],
)
@pytest.mark.parametrize("by_import", [False, True])
def test_every_event_outlasts_a_page_that_holds_none(home, stored, table, kind, by_import):
    for session in stored.sessions:
        session.path.unlink()
    before = home.events("claude:s0")
    stored.zero(table, kind)
    if by_import:
        stored.path.rename(home.path / "damaged.db")
    home.run(*(["import", "--from", "damaged.db"] if by_import else ["doctor", "--fix"]))
    assert session_ids(home) == {session.id for session in stored.sessions}
    assert [(e["index"], e["text"]) for e in home.events("claude:s0")] == [
        (e["index"], e["text"]) for e in before
    ]
    assert sorted(e[1:] for e in events_in(stored.path).values()) == sorted(
        e[1:] for e in stored.events.values()
    )
    assert query(stored.path, CHOICES) == stored.choices
    assert query(stored.path, "SELECT 1 FROM meta WHERE key = 'secrets:a'")
    home.run("export", "--to", "backup")
    assert "c0ffee-hashes" not in traces(home.path / "backup")


@pytest.mark.parametrize("table", ["purged", "meta", "locations"])
def test_choices_outlast_their_own_page(home, stored, table):
    stored.zero(table, "leaf")
    home.run("doctor", "--fix")
    home.run("index", "--reset")
    assert query(stored.path, CHOICES) == stored.choices
    assert stored.doomed.id not in session_ids(home)


def test_without_any_marks_a_repair_says_so_and_reads_nothing_again(home, stored):
    (home.data / "history.db-choices").unlink()
    stored.zero("purged", "leaf")
    assert "marks of any purges" in home.run("doctor", "--fix").stdout
    assert stored.doomed.id not in session_ids(home)


@pytest.mark.parametrize("table", ["events", "sessions", "units"])
def test_transcripts_fill_the_gaps_and_double_nothing(home, stored, table):
    before = home.results("sessions", "--all", "-n", 100)
    stored.zero(table, "leaf")
    home.run("doctor", "--fix")
    assert home.results("sessions", "--all", "-n", 100) == before
    assert len(events_in(stored.path)) == len(stored.events)


def test_a_backup_fills_the_gaps_under_the_same_numbers(home):
    session = home.claude().user("one").tool("Bash", {"command": "make"}, "done").user("two")
    home.run("export", "--to", "backup")
    session.path.unlink()
    before = home.events(session.id)
    query(home.data / "history.db", "UPDATE blocks SET data = x'00' WHERE id = 2")
    assert "At least 2 could not" in home.run("doctor", "--fix").stdout
    assert texts(home, session.id) == ["one", "two"]
    home.run("import", "--from", "backup")
    assert home.events(session.id) == before


def test_a_process_that_has_the_store_open_keeps_its_log_and_sees_the_repair(home, stored):
    with closing(apsw.Connection(str(stored.path))) as other:
        other.execute("SELECT 1 FROM meta").fetchall()
        late = home.claude().user("only in the log")
        home.run("index")
        late.path.unlink()
        # In another process, since closing the file here would drop this one's locks.
        number = next(page[2] for page in stored.pages if page[:2] == ("files", "leaf"))
        zero = f"dd if=/dev/zero of={stored.path} bs={PAGE} seek={number - 1} count=1 conv=notrunc"
        subprocess.run(zero.split(), check=True, capture_output=True)
        assert "repaired" in home.run("doctor", "--fix").stdout
        assert other.execute("PRAGMA integrity_check").get == "ok"
    assert texts(home, late.id) == ["only in the log"]


def test_kills_and_full_disks_lose_nothing(home, stored):
    shutil.rmtree(home.path / ".claude")
    stored.zero("sqlite_schema", "internal")
    damaged = stored.path.read_bytes()
    for size in (1000, len(damaged) // 2):
        limit = lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))  # noqa: E731
        home.run("doctor", "--fix", status=1, preexec_fn=limit)
        assert stored.path.read_bytes() == damaged
    for seed in range(effort(3, 100)):
        for path in (*home.data.glob("damaged-*"), *home.data.glob("history.db-[wsj]*")):
            path.unlink()
        stored.path.write_bytes(damaged)
        with subprocess.Popen([RECALL, "doctor", "--fix"], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not any(home.data.glob("damaged-*")):
                time.sleep(0.001)
            time.sleep(random.Random(seed).random() / 8)
            process.kill()
        home.run("doctor", "--fix")
        assert events_in(stored.path) == stored.events
        assert [kept.read_bytes() for kept in home.data.glob("damaged-*.db")] == [damaged]
