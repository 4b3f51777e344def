"""A note or chat stays one session when it moves, and two with one id stay two."""

import json
import shutil
from contextlib import contextmanager

import pytest
from support.agent_databases import connect
from support.home import Home
from support.other_versions import other_recall

RULES = "# Rules\nFeed the walrus.\n\n## Deploys\nStaging needs the narwhal flag.\n"
CHAT = "# aider chat started at 2026-03-01 10:00:00\n\n#### tame the okapi  \n\nTamed.\n"
WORDS = ("walrus", "okapi", "manatee", "quokka")  # instructions, chat, Claude's memory, Obsidian

# It knows a session by its id alone.
_BY_ID_ALONE = {
    "recall.worker.normalise._DETAILS": "tuple(name for name in old if name != 'anchor')",
    "recall.worker.normalise._birth": "lambda _: None",
    "recall.store.history.moves._is_note_at": "lambda *_: False",
}


@contextmanager
def earlier_recall(home, is_used=True):
    if not is_used:
        yield
        return
    with other_recall(home, _BY_ID_ALONE):
        yield
    db = connect(home.data / "history.db")
    db.execute("UPDATE units SET plugin = 'an earlier version'")
    db.close()


def work_in(home, project, rules=None):
    if rules:
        home.write(f"{project}/CLAUDE.md", rules)
    home.claude(project=home.path / project).user("hello")


def furnish(home):
    work_in(home, "app", RULES)
    home.write("app/.aider.chat.history.md", CHAT)
    home.write(".claude/projects/-app/memory/MEMORY.md", "The manatee likes tabs.")
    home.write("Obsidian/pets.md", "A quokka smiles.")
    home.run("plugin", "install", "obsidian")


def holders(home, word, *options):
    return [hit["session"] for hit in home.search(word, *options)]


def notes_and_chats(home):
    rows = home.results("sessions", "--all", "-n", 99)
    return {row["id"]: row["events"] for row in rows if row["title"] != "hello"}


def enter(path, monkeypatch):
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.chdir(path)
    return Home(path)


def rename(home, what, monkeypatch):
    if what == "home":
        home = enter(home.path.rename(home.path.with_name("renamed")), monkeypatch)
    else:
        (home.path / "app").rename(home.path / "shop")
        memory = home.path / ".claude/projects/-app"
        memory.rename(memory.with_name("-shop"))
        (home.path / "Obsidian").rename(home.path / "Documents")
        shutil.move(home.path / "Documents", home.path / "obsidian")
    work_in(home, "app" if what == "home" else "shop")
    return home


@pytest.mark.parametrize("is_earlier", [False, True])
@pytest.mark.parametrize("what", ["home", "project"])
def test_a_rename_keeps_each_session(home, monkeypatch, what, is_earlier):
    with earlier_recall(home, is_earlier):
        furnish(home)
        before = notes_and_chats(home)
    assert len(before) == len(WORDS)
    monkeypatch.setenv("TZ", "Asia/Kathmandu")
    home = rename(home, what, monkeypatch)
    assert notes_and_chats(home) == before

    project = home.path / ("app" if what == "home" else "shop")
    (project / "CLAUDE.md").write_text("Something else about a lemur.")
    assert holders(home, "lemur", "--repo", project) == holders(home, "walrus")


@pytest.mark.parametrize("is_earlier", [False, True])
@pytest.mark.parametrize("what", ["home", "project"])
def test_what_was_purged_stays_out_after_a_rename(home, monkeypatch, what, is_earlier):
    with earlier_recall(home, is_earlier):
        furnish(home)
        for session in notes_and_chats(home):
            home.run("purge", "--session", session, "--yes")
    monkeypatch.setenv("TZ", "Asia/Kathmandu")
    home = rename(home, what, monkeypatch)
    work_in(home, "other", "Mind the lemur.")
    assert list(notes_and_chats(home)) == holders(home, "lemur") != []


@pytest.mark.parametrize("is_earlier", [False, True])
@pytest.mark.parametrize("files_come", ["before", "after"])
def test_a_backup_and_the_same_files_in_another_home(home, monkeypatch, files_come, is_earlier):
    backup = home.path.with_name("backup.db")
    with earlier_recall(home, is_earlier):
        furnish(home)
        before = notes_and_chats(home)
        home.run("export", "--to", backup)
    monkeypatch.setenv("TZ", "America/Lima")
    home.path.with_name("other").mkdir()
    home = enter(home.path.with_name("other"), monkeypatch)
    if files_come == "before":
        furnish(home)
    home.run("import", "--from", backup)
    if files_come == "after":
        furnish(home)
    assert sorted(notes_and_chats(home).values()) == sorted(before.values())
    assert {session: len(home.events(session)) for session in before} == before
    assert home.json("import", "--from", backup)["events"] == 0


@pytest.mark.parametrize("is_earlier", [False, True])
def test_a_backups_purges_hold_in_another_home(home, monkeypatch, is_earlier):
    backup = home.path.with_name("backup.db")
    with earlier_recall(home, is_earlier):
        furnish(home)
        for word in WORDS[:3]:
            home.run("purge", "--session", *holders(home, word), "--yes")
        home.run("export", "--to", backup)
    home.path.with_name("other").mkdir()
    home = enter(home.path.with_name("other"), monkeypatch)
    home.run("import", "--from", backup)
    furnish(home)
    assert list(notes_and_chats(home)) == holders(home, "quokka")


def test_a_restore_purges_what_was_renamed_and_read_again_before_it(home, monkeypatch):
    furnish(home)
    for word in WORDS[:3]:
        home.run("purge", "--session", *holders(home, word), "--yes")
    home.run("export", "--to", "backup.db")
    shutil.rmtree(home.data)
    rename(home, "project", monkeypatch)
    home.run("plugin", "install", "obsidian")
    assert all(holders(home, word) for word in WORDS)
    home.run("import", "--from", "backup.db")
    [kept] = notes_and_chats(home)
    assert holders(home, "quokka") == [kept]


def test_a_chat_that_grows_in_another_time_zone(home, monkeypatch):
    work_in(home, "app")
    secret = f"\n#### use ghp_{'a1B2' * 9}  \n\nFine.\n\n#### pet the tapir  \n\nPetted.\n"
    log = home.write("app/.aider.chat.history.md", CHAT + secret)
    (chat,) = holders(home, "okapi")
    home.run("purge", "--text", "tapir", "--session", chat, "--yes")
    before = home.events(chat)
    for zone in ("Asia/Tokyo", "America/Lima", "UTC"):
        monkeypatch.setenv("TZ", zone)
        log.write_text(f"{log.read_text()}\n#### now in {zone}  \n\nNoted.\n")
        events = home.events(chat)
    assert events[: len(before)] == before
    assert len(events) == len(before) + 6


def test_a_note_and_a_chat_that_hold_a_secret_learned_later(home):
    secret = "Copper7868xQ"
    work_in(home, "app", f"Log the walrus in with {secret}.")
    home.write("app/.aider.chat.history.md", CHAT.replace("okapi", f"okapi {secret}"))
    before = notes_and_chats(home)
    home.claude(project=home.path / "app").user("hello").assistant(f"DB_PASSWORD={secret}")
    assert "[REDACTED" in home.search("walrus")[0]["snippet"]
    (home.path / "app").rename(home.path / "shop")
    work_in(home, "shop")
    assert notes_and_chats(home) == before
    assert holders(home, secret) == []


def test_chats_that_only_began_at_the_same_time(home):
    for project, log in (("a", CHAT), ("b", CHAT.replace("okapi", "tapir"))):
        work_in(home, project)
        home.write(f"{project}/.aider.chat.history.md", log)
        home.run("index")
    assert list(notes_and_chats(home).values()) == [2, 2]


def test_equal_boilerplate_is_found_under_each_project(home):
    work_in(home, "a", RULES)
    work_in(home, "b", RULES)
    assert len(notes_and_chats(home)) == 2
    shutil.rmtree(home.path / "a")
    work_in(home, "c", RULES)
    assert [len(holders(home, "walrus", "--repo", name)) for name in "abc"] == [1, 1, 1]

    home.run("purge", "--session", *holders(home, "walrus", "--repo", "b"), "--yes")
    work_in(home, "d", RULES)
    assert [len(holders(home, "walrus", "--repo", name)) for name in "bcd"] == [0, 1, 1]


@pytest.mark.parametrize("inner", ["", "/api"])
def test_a_deleted_projects_note_is_not_another_from_its_template(home, inner):
    work_in(home, f"a{inner}", f"{RULES}## Ours\nA lemur.")
    home.run("index")
    shutil.rmtree(home.path / "a")
    work_in(home, f"b{inner}", f"{RULES}## Ours\nA tapir.")
    assert len(notes_and_chats(home)) == 2
    assert holders(home, "lemur", "--repo", "b") == holders(home, "tapir", "--repo", "a") == []


def test_a_new_note_where_one_moved_away(home):
    work_in(home, "app", RULES)
    (first,) = holders(home, "walrus")
    (home.path / "app").rename(home.path / "old")
    work_in(home, "old", f"{RULES}And a tapir.")
    assert holders(home, "tapir") == [first]
    home.write("app/CLAUDE.md", "Mind the lemur.")
    assert holders(home, "lemur", "--repo", "app") not in ([], [first])
    assert not home.search("walrus")[0]["superseded"]


def test_a_note_that_moves_to_an_ignored_place_and_back(home):
    home.write(".recall/.recallignore", "private/\n")
    note = home.write("Obsidian/pets.md", "A quokka smiles.")
    home.run("plugin", "install", "obsidian")
    (session,) = holders(home, "quokka")
    note.unlink()
    hidden = home.write("Obsidian/private/pets.md", "A quokka smiles.\nA tapir hides.")
    assert holders(home, "tapir") == []
    hidden.rename(note)
    assert holders(home, "tapir") == [session]


def test_the_copies_in_worktrees_count_once(home):
    work_in(home, "app", RULES)
    trees = ["app/.claude/worktrees/w0", "w1", "w2"]
    for number, tree in enumerate(trees):
        home.write(f"app/.git/worktrees/{number}/HEAD", "")
        home.write(f"{tree}/.git", f"gitdir: {home.path}/app/.git/worktrees/{number}")
        work_in(home, tree, RULES + "## Only here\nA lemur.\n" * (tree == "w2"))
    for is_deleted in (False, True):
        for words in ("narwhal", "claude.md rules"):
            assert [hit["project"] for hit in home.search(words)] == [str(home.path / "app")]
        for tree in trees:
            assert len(holders(home, "narwhal", "--repo", tree.split("/")[-1])) == 1
            shutil.rmtree(home.path / tree, ignore_errors=is_deleted)

    home.run("purge", "--session", *holders(home, "narwhal"), "--yes")
    assert list(notes_and_chats(home)) == holders(home, "lemur")


def goose(home, folder, project, hour, text):
    db = connect(home.path / folder / ".local/share/goose/sessions/sessions.db")
    db.executescript(
        "CREATE TABLE sessions (id, working_dir, created_at, updated_at, session_type,"
        " parent_session_id); CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role,"
        " content_json, created_timestamp)"
    )
    for name, kind, parent, texts in (
        ("20260601_1", "user", None, [text, f"more {project}"]),
        ("20260601_2", "sub_agent", "20260601_1", [f"help {project}"]),
    ):
        row = (name, f"/{project}", f"2026-06-01 {hour}:00:00", kind, parent)
        db.execute("INSERT INTO sessions VALUES (?, ?, ?, 0, ?, ?)", row)
        for said in texts:
            row = (name, json.dumps([{"type": "text", "text": said}]), 1780272000 + hour * 3600)
            db.execute("INSERT INTO messages VALUES (NULL, ?, 'user', ?, ?)", row)
    db.close()


@pytest.mark.parametrize("is_earlier", [False, True])
def test_two_machines_goose_sessions(home, is_earlier):
    goose(home, ".", "shop", 10, "walrus")
    goose(home, "laptop", "bank", 11, "okapi")
    with earlier_recall(home, is_earlier):
        home.run("index")
        home.run("sources", "add", "goose", "--dir", "laptop")
        home.run("purge", "--text", "more bank", "--project", "bank", "--yes")
        home.run("export", "--to", "backup.db")
    home.run("index")
    home.run("import", "--from", "backup.db")
    assert sorted(notes_and_chats(home).values()) == [1, 1, 1, 2]
    assert holders(home, "walrus", "--repo", "shop") == ["goose:20260601_1"]
    (other,) = holders(home, "okapi", "--repo", "bank")
    assert holders(home, "okapi") == [other]
    assert home.json("show", other)["session"]["resume"].endswith("--session-id 20260601_1")

    home.run("purge", "--session", other, "--yes")
    home.run("index", "--reset")
    assert notes_and_chats(home) == {"goose:20260601_1": 2, "goose:20260601_2": 1}


def test_another_machines_goose_session_in_a_backup(home):
    goose(home, ".", "bank", 11, "okapi")
    home.run("index")
    home.run("export", "--to", "backup.db")
    shutil.rmtree(home.path / ".local")
    goose(home, ".", "shop", 10, "walrus")
    home.run("index")
    home.run("purge", "--session", "goose:20260601_1", "--yes")
    for _ in range(2):
        home.run("import", "--from", "backup.db")
    assert sorted(notes_and_chats(home).values()) == [1, 2]
    assert holders(home, "okapi", "--repo", "bank")


def test_a_backups_purge_spares_a_goose_session_that_only_has_its_id(home):
    goose(home, ".", "bank", 11, "okapi")
    home.run("purge", "--session", "goose:20260601_1", "--yes")
    home.run("export", "--to", "backup.db")
    shutil.rmtree(home.path / ".local")
    goose(home, ".", "shop", 10, "walrus")
    home.run("index")
    home.run("import", "--from", "backup.db", "--purge")
    assert notes_and_chats(home) == {"goose:20260601_1": 2, "goose:20260601_2": 1}


def test_claudes_short_subagent_ids_recur(home):
    for project in ("a", "b"):
        parent = home.claude(project=f"/{project}").user("hello")
        line = parent.line("user", f"task {project}", isSidechain=True)
        home.write(f".claude/projects/-{project}/agent-a0f945a.jsonl", line)
    assert list(notes_and_chats(home).values()) == [1, 1]


@pytest.mark.parametrize(
    ("sample", "folder"),
    [("claude", "tool-results"), ("opencode", "tool-output"), ("claude", "paste-cache")],
)
def test_text_kept_aside_outlives_its_file(home, sample, folder):
    home.copy_sample(sample)
    for transcript in home.path.glob(".claude/projects/*/*.jsonl"):
        if folder == "paste-cache":
            transcript.unlink()
    before = {session: home.events(session) for session in notes_and_chats(home)}
    shutil.rmtree(next(home.path.rglob(folder)))
    assert home.json("index", "--reset")["events_added"] == 0
    assert {session: home.events(session) for session in before} == before


def test_a_search_for_accented_words_names_a_note_that_is_not_utf8(home):
    work_in(home, "app", "Le café est prêt.".encode("cp1252"))
    work_in(home, "other")
    assert "app/CLAUDE.md is not UTF-8" in home.run("search", "café").stderr
    assert "UTF-8" not in home.run("search", "café", "--repo", "other").stderr


def test_last_after_an_older_transcript_was_restored(home):
    chat = home.claude().user("build the shop").assistant("Begun.")
    older = chat.path.read_bytes()
    chat.user("add a walrus").tool("Bash", {"command": "make"}, "error: no tusks", error=True)
    home.run("index")
    chat.path.write_bytes(older)
    handoff = home.run("last").stdout
    assert all(words in handoff for words in ("add a walrus", "no tusks", "from #2 on"))

    chat.user("add a tapir instead")
    handoff = home.run("last").stdout
    assert "walrus" not in handoff and "Left out: 1 prompt" in handoff
