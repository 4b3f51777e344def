"""`recall export` and `recall import`."""

import shutil

import pytest
from support.disk import query, session_ids, texts, traces
from support.home import Home


@pytest.fixture
def move(home, tmp_path, monkeypatch):
    """Goes to another machine, by name."""

    def to(name):
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.setenv("HOME", str(tmp_path / name))
        return Home(tmp_path / name)

    return to


def everything(home):
    return {name: home.events(name) for name in session_ids(home)}


def test_a_backup_restores_every_event_and_a_second_import_adds_nothing(home, move):
    home.copy_sample("claude")
    home.copy_sample("codex")
    before = everything(home)
    changes = (
        "SELECT path, action, details, old_length, text_length FROM file_changes"
        " JOIN files f ON f.id = file JOIN events e ON e.id = event WHERE standing < 2"
    )
    home.run("export", "--to", "backup")
    assert (home.path / "backup").stat().st_mode & 0o777 == 0o600

    server = move("server")
    assert server.json("import", "--from", "backup")["events"] == sum(map(len, before.values()))
    assert server.json("import", "--from", "backup")["events"] == 0
    assert everything(server) == before
    theirs, ours = (query(place.data / "history.db", changes) for place in (server, home))
    assert ours
    assert sorted(map(repr, theirs)) == sorted(map(repr, ours))
    assert move("home").json("import", "--from", "backup")["events"] == 0


def test_one_search_covers_both_machines_as_they_go_on(home, move):
    laptop = home.claude().user("wombat on the laptop").user("again").user("again")
    home.run("export", "--to", "first")
    laptop.user("and later")
    home.run("export", "--to", "second")

    server = move("server")
    own = server.claude().user("wombat on the server")
    for backup in ("first", "second", "first"):
        server.run("import", "--from", backup)
    assert {hit["session"] for hit in server.search("wombat")} == {laptop.id, own.id}
    expected = ["wombat on the laptop", "again", "again", "and later"]
    assert texts(server, laptop.id) == expected

    shutil.copy(laptop.user("then copied").path, own.path.parent)
    assert texts(server, laptop.id) == [*expected, "then copied"]
    assert not any(session["source_gone"] for session in server.results("sessions"))


def test_what_was_purged_stays_out_after_a_restore_but_a_backup_deletes_nothing(home, move):
    doomed, kept = home.claude().user("wombat"), home.claude().user("ordinary")
    home.run("export", "--to", "before")
    home.run("purge", "--session", doomed.id, "--yes")
    home.run("export", "--to", "after")
    assert "wombat" not in traces(home.path / "after")

    fresh = move("fresh")
    fresh.run("import", "--from", "after")
    fresh.run("import", "--from", "before")
    assert session_ids(fresh) == {kept.id}

    server = move("server")
    same = server.claude(doomed.name).user("wombat")
    server.run("import", "--from", "after")
    assert texts(server, same.user("more").id) == ["wombat", "more"]


def test_this_machines_rules_apply_to_what_is_imported(home, move):
    home.claude(project="/work/secret").user("wombat")
    shown = home.claude().user("badge ZQ-771204")
    home.run("export", "--to", "backup")
    server = move("server")
    server.write(".recall/.recallignore", "secret")
    server.write(".recall/config.toml", "redact.patterns = ['ZQ-\\d+']")
    server.run("import", "--from", "backup")
    assert everything(server).keys() == {shown.id}
    assert not [word for word in ("wombat", "771204") if word in traces(server.data)]


def test_insights_travel_and_replace_nothing(home, move):
    home.claude().user("hello")
    for name in ("api/one.md", "two.md"):
        home.write(f".local/share/recall/insights/{name}", "theirs")
    home.run("export", "--to", "backup")
    server = move("server")
    own = server.write(".local/share/recall/insights/two.md", "ours")
    server.run("import", "--from", "backup")
    assert ((own.parent / "api/one.md").read_text(), own.read_text()) == ("theirs", "ours")


def test_a_backup_brings_nothing_that_recall_would_run_or_read(home, move):
    shared, other = home.claude().user("hello"), home.claude().user("world")
    home.run("export", "--to", "backup")
    query(
        home.path / "backup",
        """
        INSERT INTO sources VALUES ('claude', 'planted {id}');
        INSERT INTO locations VALUES ('claude', '/planted');
        UPDATE units SET rank = -1;
        UPDATE sessions SET project = '/moved', details = '{"link": "planted://"}';
        INSERT INTO attachments VALUES ('insights/../../../../.recall/plugins/planted.lua', 'x'),
            ('insights/planted.lua', 'x'), ('../planted.md', 'x');
        """,
    )
    server = move("server")
    server.claude(shared.name).user("ours")
    server.run("import", "--from", "backup")
    sessions = {session["id"]: session for session in server.results("sessions")}
    assert sessions[shared.id]["project"] == shared.project
    assert sessions[shared.id]["resume"] == f"claude --resume {shared.name}"
    assert "ours" in texts(server, shared.id)
    assert sessions[other.id]["resume"] is None
    assert "planted" not in traces(server.data)
    assert not list(server.path.rglob("planted*"))


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE blocks SET data = x'00' WHERE session = 1",
        "DELETE FROM blocks WHERE session = 1",
        "UPDATE events SET time = 1e30 WHERE session = 1",
        "UPDATE events SET type = 'odd' WHERE session = 1",
    ],
)
def test_a_damaged_event_costs_only_itself(home, move, damage):
    home.claude("a").user("first")
    home.run("index")
    sound = home.claude("b").user("second")
    home.run("export", "--to", "backup")
    query(home.path / "backup", damage)
    server = move("server")
    assert "left out at least 1 event" in server.run("import", "--from", "backup", status=1).stderr
    assert session_ids(server) == {sound.id}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("PRAGMA user_version = 99", "newer recall"),
        ("PRAGMA application_id = 7", "not a recall backup"),
        ("CREATE VIEW more AS SELECT 1", "not a recall backup"),
        ("DROP TABLE purged", "nothing was changed"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(home, move, change, complaint):
    home.claude().user("hello")
    home.run("export", "--to", "backup")
    query(home.path / "backup", change)
    server = move("server")
    assert complaint in server.run("import", "--from", "backup", status=1).stderr
    assert session_ids(server) == set()


def test_wrong_paths_get_a_reason_and_lose_nothing(home):
    notes = home.write("notes.txt", "mine")
    assert "--force" in home.run("export", "--to", notes, status=1).stderr
    assert "not a recall backup" in home.run("import", "--from", notes, status=1).stderr
    assert notes.read_text() == "mine"
    assert "no file" in home.run("import", "--from", "missing", status=1).stderr
    assert "cannot write" in home.run("export", "--to", "no/folder", status=1).stderr
    store = home.data / "history.db"
    assert "store itself" in home.run("export", "--to", store, "--force", status=1).stderr
    assert "is empty" in home.run("export", "--to", notes, "--force", status=1).stderr
    home.claude().user("hello")
    home.run("export", "--to", notes, "--force")
    assert home.json("import", "--from", notes)["events"] == 0


@pytest.mark.parametrize(
    "damage",
    ["UPDATE sessions SET details = '['", "DELETE FROM units", "DELETE FROM sessions"],
)
def test_events_outlast_the_rows_that_describe_them(home, move, damage):
    session = home.claude("a").user("first")
    home.run("export", "--to", "backup")
    query(home.path / "backup", damage)
    server = move("server")
    server.run("import", "--from", "backup")
    assert texts(server, session.id) == ["first"]


@pytest.fixture
def purged(home):
    """The history that is left, with backups from before and after the purges."""
    doomed = home.claude().user("wombat")
    kept = home.claude().user("one").assistant("a numbat").user("three")
    home.run("export", "--to", "before")
    home.run("purge", "--session", doomed.id, "--yes")
    home.run("purge", "--text", "numbat", "--yes")
    home.run("export", "--to", "after")
    assert texts(home, kept.id) == ["one", "three"]
    return everything(home)


@pytest.mark.parametrize("steps", ["after", "index after", "before after", "after index before"])
def test_a_purge_holds_through_a_restore_in_any_order(home, purged, steps):
    shutil.rmtree(home.data)
    for step in steps.split():
        home.run(*(["index"] if step == "index" else ["import", "--from", step]))
    home.run("index", "--reset")
    assert everything(home) == purged
    assert not [word for word in ("wombat", "numbat") if word in traces(home.data)]


def test_a_backup_that_names_no_machine_restores_purges_to_an_empty_store(home, purged):
    query(home.path / "after", "DELETE FROM meta WHERE key = 'origin'")
    shutil.rmtree(home.data)
    home.run("import", "--from", "after")
    assert everything(home) == purged


def test_another_machines_purges_remove_only_when_asked(home, purged, move):
    server = move("server")
    server.run("import", "--from", "before")
    assert "--purge" in server.run("import", "--from", "after").stderr
    assert server.search("wombat")
    assert server.search("numbat")
    server.run("import", "--from", "after", "--purge")
    assert everything(server) == purged


def test_only_this_machines_former_store_brings_its_choice_of_sources(home, move):
    home.claude().user("wombat")
    home.run("sources", "remove", "claude")
    query(home.data / "history.db", "INSERT INTO locations VALUES ('pi', '/elsewhere')")
    (home.data / "history.db").rename(home.path / "old.db")
    for place, places in ((home, [("/elsewhere",)]), (None, [])):
        place = place or move("server")
        place.run("import", "--from", "old.db")
        assert query(place.data / "history.db", "SELECT path FROM locations") == places
        assert session_ids(place) == set()


def test_force_replaces_no_backup_that_holds_more(home):
    old = home.claude().user("wombat")
    home.run("export", "--to", "backup")
    before = (home.path / "backup").read_bytes()
    old.path.unlink()
    shutil.rmtree(home.data)
    again = ("export", "--to", "backup", "--force")
    assert "this store lacks" in home.run(*again, status=1).stderr
    new = home.claude().user("hello")
    assert "this store lacks" in home.run(*again, status=1).stderr
    assert (home.path / "backup").read_bytes() == before

    home.run("import", "--from", "backup")
    home.run("purge", "--session", old.id, "--yes")
    home.run(*again)
    assert "wombat" not in traces(home.path / "backup")
    home.run("purge", "--session", new.id, "--yes")
    assert "is empty" in home.run(*again, status=1).stderr


def test_a_damaged_store_replaces_no_backup(home):
    home.claude().user("one").tool("Bash", {"command": "make"}, "done")
    home.run("export", "--to", "backup")
    before = (home.path / "backup").read_bytes()
    query(home.data / "history.db", "UPDATE blocks SET data = x'00' WHERE id = 2")
    assert "doctor --fix" in home.run("export", "--to", "backup", "--force", status=1).stderr
    assert (home.path / "backup").read_bytes() == before


def test_csv_is_csv(home):
    home.claude().user("hello")
    written = home.run("export", "--to", "backup", "--format", "csv").stdout
    assert written.splitlines() == ["path,sessions,events", f"{home.path}/backup,1,1"]
    read = home.run("import", "--from", "backup", "--format", "csv").stdout
    assert read.splitlines() == ["sessions,events,unreadable,lost", "0,0,0,0"]


def test_a_restore_takes_a_purged_sessions_text_from_a_later_fork_too(home):
    origin = home.claude("origin").user("wombat")
    home.run("purge", "--session", origin.id, "--yes")
    home.run("export", "--to", "backup")
    fork = home.claude("fork")
    fork.append(origin.path.read_bytes().replace(b'"sessionId": "origin"', b'"sessionId": "fork"'))
    fork.user("its own")
    shutil.rmtree(home.data)
    assert home.search("wombat")
    home.run("import", "--from", "backup")
    assert texts(home, fork.id) == ["its own"]
    assert "wombat" not in traces(home.data)
