"""Old, new, foreign and damaged databases."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.disk import query, session_ids, texts
from support.home import REPOSITORY
from support.other_versions import WITH_A_NEXT_FORMAT, other_recall

from recall.compression import zstd
from recall.store.history_schema import VERSION

FORMATS = REPOSITORY / "tests/formats"
LAYOUT = "SELECT sql FROM sqlite_schema ORDER BY name"


def stored_format(home, version, name):
    home.write(name, zstd.decompress((FORMATS / f"{version}.db.zst").read_bytes()))
    return json.loads((FORMATS / f"{version}.json").read_text())


def assert_holds(home, expected):
    assert session_ids(home) == expected.keys()
    for name, events in expected.items():
        found = zip(home.events(name), events, strict=True)
        assert [{key: now[key] for key in then} for now, then in found] == events


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_format_opens_with_its_history_and_its_marks(home, version):
    home.run("index")
    layout = query(home.data / "history.db", LAYOUT)
    expected = stored_format(home, version, home.data / "history.db")
    home.claude("purged").user("wombat")
    assert query(home.data / "history.db", "PRAGMA user_version") == [(version,)]
    assert_holds(home, expected)
    assert home.search("import cycle")[0]["session"] == "claude:origin"
    assert query(home.data / "history.db", LAYOUT) == layout, "a changed layout needs a new step"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_later_recall_imports_every_format_and_leaves_the_file_alone(home, version):
    expected = stored_format(home, version, "old.db")
    before = (home.path / "old.db").read_bytes()
    with other_recall(home, WITH_A_NEXT_FORMAT):
        home.run("import", "--from", "old.db")
        assert_holds(home, expected)
    assert (home.path / "old.db").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("PRAGMA user_version = 99", "newer recall"),
        ("PRAGMA application_id = 7", "another program"),
    ],
)
def test_a_newer_or_foreign_store_is_refused_untouched(home, change, complaint):
    session = home.claude().user("hello")
    home.run("index")
    query(home.data / "history.db", change)
    session.user("more")
    before = {path: path.read_bytes() for path in home.data.glob("*.db")}
    for words in (
        ["hello"],
        ["index", "--reset"],
        ["doctor", "--fix"],
        ["purge", "--source=claude"],
    ):
        assert complaint in home.run(*words, status=1).stderr
    assert {path: path.read_bytes() for path in before} == before


def overwrite(path, start, length):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(random.Random(0).randbytes(length))


DAMAGE = {
    "header": lambda path: overwrite(path, 0, 100),
    "schema": lambda path: overwrite(path, 100, 3000),
    "pages": lambda path: overwrite(path, 8192, path.stat().st_size - 8192),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:20_000]),
}
SEARCH_DAMAGE = {
    **DAMAGE,
    "full text": lambda path: query(path, "DELETE FROM prose_data WHERE id > 10"),
}


@pytest.mark.parametrize("kind", SEARCH_DAMAGE)
def test_doctor_rebuilds_a_damaged_search_db_without_the_sources(home, kind):
    session = home.claude().user("wombat")
    home.run("index")
    session.path.unlink()
    SEARCH_DAMAGE[kind](home.data / "search.db")
    done = home.run("search", "--mode", "keyword", "wombat", status=None)
    assert "wombat" in done.stdout or "recall doctor" in done.stderr
    home.run("doctor", "--fix")
    assert [hit["session"] for hit in home.search("wombat")] == [session.id]


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_history_db_is_never_discarded(home, kind):
    home.claude().user("wombat")
    home.run("index")
    path = home.data / "history.db"
    DAMAGE[kind](path)
    before = path.read_bytes()
    assert "recall doctor" in home.run("index", "--reset", status=1).stderr
    assert "recall doctor --fix" in home.run("doctor", status=1).stdout
    assert path.read_bytes() == before
    home.run("doctor", "--fix")
    assert [kept.read_bytes() for kept in home.data.glob("damaged-*.db")] == [before]
    assert home.search("wombat")


@pytest.mark.parametrize("content", [b"", b"S"])
def test_an_emptied_history_db_is_a_fault_and_a_deleted_one_is_not(home, content):
    kept, doomed = home.claude().user("hello"), home.claude().user("wombat")
    home.run("purge", "--session", doomed.id, "--yes")
    home.run("export", "--to", "backup")
    backup, path = (home.path / "backup").read_bytes(), home.data / "history.db"
    path.write_bytes(content)
    for words in (["hello"], ["index"], ["status"], ["export", "--to", "backup", "--force"]):
        assert "emptied. Run `recall doctor --fix`" in home.run(*words, status=1).stderr
    assert "emptied" in home.run("doctor", status=1).stdout
    assert (path.read_bytes(), (home.path / "backup").read_bytes()) == (content, backup)
    home.run("doctor", "--fix")
    assert session_ids(home) == {kept.id}
    path.unlink()
    assert session_ids(home) == {kept.id, doomed.id}


def test_first_runs_at_once_share_one_new_store(home):
    session = home.claude().user("hello")
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda _: home.run("index"), range(6)))
    assert texts(home, session.id) == ["hello"]


def test_a_newer_search_db_is_refused_untouched(home):
    home.claude().user("hello")
    home.run("index")
    query(path := home.data / "search.db", "PRAGMA user_version = 99")
    before = path.read_bytes()
    for words in (["hello"], ["index", "--reset"], ["doctor", "--fix"]):
        assert "newer recall" in home.run(*words, status=1).stderr
    assert path.read_bytes() == before


def test_a_folder_that_exists_keeps_its_mode_and_the_files_are_private(home):
    home.data.mkdir(parents=True)
    home.data.chmod(0o755)
    home.claude().user("hello")
    home.run("index", umask=0)
    assert home.data.stat().st_mode & 0o777 == 0o755
    assert {path.stat().st_mode & 0o777 for path in home.data.iterdir()} == {0o600}


def test_the_store_is_private(home):
    home.claude().user("hello")
    home.run("purge", "--text", "hello", "--yes", umask=0)
    assert home.data.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in home.data.iterdir()} == {0o600}
