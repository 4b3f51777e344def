"""Databases and trees that change while their owner runs."""

import json
import shutil
import sqlite3

import pytest
from support.agent_databases import CursorDatabase, OpenCodeTree, connect
from support.in_process import caller
from support.other_versions import other_recall

from recall.sources.sqlite import AgentDatabase


def sessions_with(home, word):
    return [hit["session"] for hit in home.search(f'"{word}"')]


def test_a_large_database_is_checked_cheaply_by_queries_and_thoroughly_by_index(home):
    cursor = CursorDatabase(home.path)
    cursor.db.execute("INSERT INTO cursorDiskKV VALUES ('agentKv:blob:0', zeroblob(17000000))")
    for number in range(30):
        cursor.say(f"chat{number}", f"question {number}", "an answer about walruses")
    cursor.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert home.json("index")["events_added"] == 60

    cursor.say("chat1", "an old chat goes on: narwhal")
    cursor.say("fresh", "a new chat: beluga")
    cursor.edit_in_place("chat29", "walruses", "orcas")
    cursor.edit_in_place("chat0", "walruses", "dugongs")
    assert sessions_with(home, "narwhal") == ["cursor:chat1"]
    assert sessions_with(home, "beluga") == ["cursor:fresh"]
    assert sessions_with(home, "orcas") == ["cursor:chat29"]
    assert home.json("index")["events_added"] == 1
    assert sessions_with(home, "dugongs") == ["cursor:chat0"]

    cursor.db.execute("DELETE FROM cursorDiskKV WHERE key GLOB '*:fresh*'")
    gone = [s["id"] for s in home.results("sessions", "-n", 99) if s["source_gone"]]
    assert gone == sessions_with(home, "beluga") == ["cursor:fresh"]
    assert home.json("index")["files_read"] == 0


def test_a_locked_database_is_read_once_it_is_free(home):
    cursor = CursorDatabase(home.path)
    cursor.say("chat", "about manatees")
    cursor.db.executescript("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE")
    assert "locked" in home.run("index", status=1).stderr
    cursor.db.execute("COMMIT")
    home.run("index")
    assert sessions_with(home, "manatees") == ["cursor:chat"]


def test_an_idle_database_is_read_whole_although_its_owner_comes_back(home):
    path = home.path / "agent.db"
    db = connect(path)
    db.executescript("CREATE TABLE padding (x); CREATE TABLE rows (text)")
    db.execute("INSERT INTO padding VALUES (zeroblob(500000))")
    db.executemany("INSERT INTO rows VALUES (?)", [(f"{n:0500}",) for n in range(500)])
    db.close()
    database = AgentDatabase(caller(), str(path), ["rows"])
    db = connect(path)
    db.executescript("DROP TABLE padding; VACUUM")
    db.close()
    assert database.rows("SELECT text FROM rows") == [(f"{n:0500}",) for n in range(500)]
    assert [file.name for file in home.path.glob("agent*")] == ["agent.db"]


@pytest.mark.parametrize("call", ["recall.query(sql)", "select(2, pcall(recall.query, sql))"])
def test_a_reading_that_its_owner_keeps_disturbing_is_put_off(home, call):
    db = connect(home.path / "chats.db")
    db.executescript("CREATE TABLE said (text); INSERT INTO said VALUES ('manatee')")
    db.close()
    home.write(
        ".recall/plugins/chats.lua",
        """return { id = "chats", kind = "sqlite", roots = { "~" }, glob = "chats.db",
          tables = { "said" }, session = function()
            local sql = "SELECT text FROM said"
            local row = (CALL)[1] or { text = "partial" }
            return { id = "one" }, { { role = "user", text = row.text } }
          end }""".replace("CALL", call),
    )
    touching = "lambda *query, old=old: os.utime(query[0]._path) or old(*query)"
    disturbed = f"type('Disturbed', (old,), {{'_records': (lambda old: {touching})(old._records)}})"
    with other_recall(home, {"recall.worker.unit.AgentDatabase": disturbed}):
        assert "will be tried again" in home.run("index", status=1).stderr
    assert [event["text"] for event in home.events("chats:one")] == ["manatee"]


@pytest.mark.parametrize("is_log_empty", [False, True])
def test_a_log_without_its_index_is_read_and_the_folder_left_as_it_was(home, is_log_empty):
    cursor = CursorDatabase(home.path / "elsewhere")
    cursor.say("chat", "about manatees")
    if is_log_empty:
        cursor.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    skipped = shutil.ignore_patterns("*-shm")
    folder = shutil.copytree(home.path / "elsewhere/.config", home.path / ".config", ignore=skipped)
    before = {path: path.read_bytes() for path in folder.rglob("state.*")}
    assert sessions_with(home, "manatees") == ["cursor:chat"]
    assert {path: path.read_bytes() for path in folder.rglob("state.*")} == before


def test_a_damaged_database_is_named_and_marks_nothing_gone(home):
    cursor = CursorDatabase(home.path)
    cursor.say("chat", "about manatees")
    cursor.db.close()
    home.run("index")
    cursor.path.write_bytes(b"no database at all, just text" * 50)
    assert "state.vscdb (cursor): cannot read the database" in home.run("index", status=1).stderr
    assert [s["source_gone"] for s in home.results("sessions")] == [False]


@pytest.mark.parametrize("first", ["editor", "transcript"])
def test_a_chat_in_cursors_database_and_in_a_transcript_is_one_session(home, first):
    def editor():
        CursorDatabase(home.path).say("abc", "about manatees", "they graze")

    def transcript():
        blocks = [{"type": "text", "text": "<user_query>\nabout manatees\n</user_query>"}]
        record = {"role": "user", "message": {"content": blocks}}
        home.write(".cursor/projects/x/agent-transcripts/abc/abc.jsonl", json.dumps(record) + "\n")

    for step in (editor, transcript) if first == "editor" else (transcript, editor):
        step()
        home.run("index")
    assert sessions_with(home, "manatees") == ["cursor:abc"]
    assert [e["text"] for e in home.events("abc")] == ["about manatees", "they graze"]
    home.run("purge", "--session", "cursor:abc", "--yes")
    home.run("index", "--reset")
    assert home.results("sessions", "--all") == []


def test_cursors_oldest_chats(home):
    folder = ".config/Cursor/User/workspaceStorage/1"
    home.write(f"{folder}/workspace.json", '{"folder": "vscode-remote://ssh%2Bbox/srv/my%20app"}')
    bubbles = [{"type": "user", "text": "why"}, {"type": "ai", "rawText": "because"}]
    db = connect(home.path / folder / "state.vscdb")
    db.execute("CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB)")
    chats = json.dumps({"tabs": [{"tabId": "tab", "bubbles": bubbles}]}).encode()
    key = "workbench.panel.aichat.view.aichat.chatdata"
    db.execute("INSERT INTO ItemTable VALUES (?, ?)", (key, chats))
    shown = home.json("show", "cursor:tab")
    assert shown["session"]["project"] == "/srv/my app"
    assert [event["text"] for event in shown["results"]] == ["why", "because"]


def test_opencode_rows_changed_in_place(home):
    home.copy_sample("opencode")
    home.run("index")
    db = connect(home.path / ".local/share/opencode/opencode.db")
    db.execute("UPDATE part SET data = replace(data, 'reports 1.4.0', 'reports narwhal')")
    assert sessions_with(home, "narwhal") == ["opencode:ses_d29368195ffeWQjW695oxf2uL1"]
    db.executescript(
        "INSERT INTO session (id, project_id, slug, directory, title, version, time_created,"
        " time_updated) VALUES ('next', '', '', '/x', '', '', 1, 1);"
        "INSERT INTO session_message VALUES ('m', 'next', 'user', 1, 1, 1, '{}')"
    )
    assert "newer layout" in home.run("doctor").stdout


def test_opencode_tree_follows_its_side_files(home):
    tree = OpenCodeTree(home.path)
    tree.start("ses_a")
    tree.say("ses_a", "user", "about manatees")
    assert sessions_with(home, "manatees") == ["opencode:ses_a"]
    part = tree.say("ses_a", "assistant", "they graze")
    assert sessions_with(home, "graze") == ["opencode:ses_a"]
    part.write_text(part.read_text().replace("graze", "graze on seagrass"))
    assert sessions_with(home, "seagrass") == ["opencode:ses_a"]


def test_a_codex_thread_named_only_in_its_state_database(home):
    home.copy_sample("codex")
    (home.path / ".codex/session_index.jsonl").unlink()
    assert "Health check polish" in [s["title"] for s in home.results("sessions")]
    db = sqlite3.connect(next((home.path / ".codex").glob("state_*.sqlite")), isolation_level=None)
    db.execute("UPDATE threads SET name = 'Renamed' WHERE name = 'Health check polish'")
    assert "Renamed" in [s["title"] for s in home.results("sessions")]


def test_a_key_value_plugin_of_the_first_contract(home):
    db = connect(home.path / "chats.db")
    db.execute("CREATE TABLE kv (key TEXT PRIMARY KEY, value BLOB, seen INTEGER)")
    rows = [("c:1", "One"), ("m:1:b", b"second"), ("m:1:a", "first"), ("m:10:a", "other")]
    rows += [("m:1:c", None), ("c:2", None), ("m:2:a", "headless"), ("c:3", "Empty")]
    db.executemany("INSERT INTO kv VALUES (?, ?, 1)", rows)
    home.write(
        ".recall/plugins/chats.lua",
        """return { id = "chats", kind = "kv", source = "~/chats.db", table = "kv", prefix = "c:",
          related = "m:{id}:", watermark = "seen",
          session = function(id, header, rows, st)
            local messages = {}
            for i, row in ipairs(rows) do messages[i] = { role = "human", text = row.value } end
            return { title = header }, messages
          end }""",
    )
    assert [(s["id"], s["title"]) for s in home.results("sessions")] == [("chats:1", "One")]
    db.execute("INSERT INTO kv VALUES ('m:1:d', 'third', 2)")
    assert [e["text"] for e in home.events("chats:1")] == ["first", "second", "third"]
