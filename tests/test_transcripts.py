"""Transcripts as they really are: odd lines, odd places, and files that grow, change and vanish."""

import json
import random
import shutil
import subprocess
from contextlib import closing

import apsw
from support.disk import query, session_ids, texts
from support.in_process import index, lasting_workers

from recall.compression import zstd

PARENT, CHILD = "01a2d6c8-0000-7000-8000-000000000001", "01a2d6c9-0000-7000-8000-000000000002"


def rollout(home, name, *records, second=0, **header):
    """A Codex transcript, of (type, payload) pairs."""
    lines = [
        json.dumps(
            {"timestamp": f"2026-03-12T10:00:{second:02}Z", "type": kind, "payload": payload}
        )
        for kind, payload in [("session_meta", {"id": name, "cwd": "/work", **header}), *records]
    ]
    path = f".codex/sessions/2026/03/12/rollout-2026-03-12T10-00-00-{name}.jsonl"
    return home.write(path, "\n".join(lines) + "\n")


def codex_turn(turn, prompt):
    message = {
        "type": "message",
        "role": "user",
        "content": [{"type": "input_text", "text": prompt}],
    }
    return ("event_msg", {"type": "task_started", "turn_id": turn}), ("response_item", message)


def found(home, *words):
    return [hit["session"] for hit in home.search(*words)]


def test_a_22_mb_tool_result_is_kept_with_its_neighbours(home):
    session = home.claude().user("before")
    session.tool("Bash", {"command": "cat log"}, "line of log\n" * 1_900_000 + "wombat").user(
        "after"
    )
    assert found(home, "before") == found(home, "wombat") == found(home, "after") == [session.id]


def test_a_lone_surrogate_is_replaced(home):
    assert texts(home, home.claude().user("a \udcb2 b").id) == ["a \ufffd b"]


def test_a_prompt_typed_during_a_turn_is_the_users_and_in_order(home):
    session = home.claude().user("first")
    queued = {"type": "queued_command", "prompt": "and the docs"}
    session.append(session.line("attachment", None, attachment=queued)).assistant("done")
    assert [(event["type"], event["text"]) for event in home.events(session.id)] == [
        ("user", "first"), ("user", "and the docs"), ("assistant", "done")
    ]  # fmt: skip


def test_the_harnesss_text_is_neither_title_nor_hit(home):
    home.claude().user("wombat skill body", isMeta=True).user("real question")
    assert home.results("sessions")[0]["title"] == "real question"
    assert found(home, "wombat") == []


def test_a_subagent_is_a_child_with_its_own_id(home):
    parent = home.claude("parent").user("delegate")
    line = parent.line("user", "wombat", isSidechain=True)
    home.write(".claude/projects/-project/parent/subagents/agent-1.jsonl", line)
    assert found(home, "wombat") == ["claude:1"]
    assert home.json("show", "claude:1")["session"]["parent"] == parent.id


def test_an_abandoned_branch_is_found_and_shown_apart(home):
    session = home.claude("s").user("start").assistant("ready").user("wombat way").assistant("no")
    session.user("numbat way", parentUuid="s-2")
    assert found(home, "wombat") == [session.id]
    shown = home.run("show", session.id).stdout
    assert shown.index("wombat") < shown.index("rewound") < shown.index("numbat")


def test_a_restamped_copy_of_the_parent_counts_once(home):
    shared = codex_turn(PARENT[:-1] + "a", "wombat plan")
    rollout(home, PARENT, *shared)
    own = codex_turn(CHILD[:-1] + "b", "numbat task")
    copy = ("session_meta", {"id": PARENT, "cwd": "/work"})
    rollout(home, CHILD, copy, *shared, *own, second=30, parent_thread_id=PARENT)
    assert found(home, "wombat") == [f"codex:{PARENT}"]
    assert [event["inherited"] for event in home.events(CHILD)] == [True, False]


def test_a_session_stays_one_when_it_is_archived_and_then_compressed(home):
    path = rollout(home, PARENT, *codex_turn("t", "wombat"))
    before = home.events(PARENT)

    def assert_unchanged(place):
        assert home.events(PARENT) == before
        (session,) = home.results("sessions")
        assert (session["path"], session["source_gone"]) == (str(place), False)

    archived = home.write(f".codex/archived_sessions/{path.name}", path.read_bytes())
    path.unlink()
    assert_unchanged(archived)
    packed = home.write(f"{archived}.zst", zstd.compress(archived.read_bytes()))
    assert_unchanged(archived)
    archived.unlink()
    assert_unchanged(packed)


def test_links_are_followed_once_and_odd_ones_are_passed_over(home):
    session = home.claude().user("wombat")
    projects = session.path.parent.parent
    elsewhere = session.path.parent.rename(home.path / "elsewhere")
    for name, target in [("a", elsewhere), ("b", elsewhere), ("up", ".."), ("x", "x"), ("y", "no")]:
        (projects / name).symlink_to(target)
    assert home.json("index") == {"files_read": 1, "events_added": 1}
    assert texts(home, session.id) == ["wombat"]


def test_projects_that_share_a_folder_name_stay_apart(home):
    for project in ("/x/a-b", "/x/a/b"):
        session = home.claude(project=project).user("wombat")
        assert found(home, "wombat", "--project", project) == [session.id]


def test_a_worktree_belongs_to_its_repository_even_after_it_is_removed(home):
    main, tree = home.path / "api", home.path / "trees/feature"
    subprocess.run(["git", "init", "-q", main], check=True)
    git = ["git", "-C", main, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", tree], check=True)
    sessions = [home.claude(project=folder).user("wombat") for folder in (main, tree)]
    home.run("index")
    shutil.rmtree(tree)
    home.run("index", "--reset")
    assert set(found(home, "wombat", "--project", "api")) == {session.id for session in sessions}


def test_appended_and_half_written_lines_arrive_once(home):
    session = home.claude().user("one")
    home.run("index")
    last = session.user("two").line("user", "three")
    assert texts(home, session.append(last[:40]).id) == ["one", "two"]
    assert texts(home, session.append(last[40:]).id) == ["one", "two", "three"]


def test_a_rewrite_that_grows_the_file_is_noticed(home):
    session = home.claude().user("wombat").assistant("reply")
    home.run("index")
    session.path.write_text(session.path.read_text().replace("wombat", "numbat and much more"))
    assert {e["text"]: (e["index"], e["superseded"]) for e in home.events(session.id)} == {
        "wombat": (0, True), "reply": (1, False), "numbat and much more": (2, False)
    }  # fmt: skip
    assert found(home, "numbat") == [session.id]


def test_a_commit_that_is_only_in_the_write_ahead_log_is_read(home):
    home.write(
        ".recall/plugins/chats.lua",
        """return { id = "chats", kind = "kv", source = "~/chats.db", table = "kv", prefix = "c:",
          session = function(id, text)
            return { id = id }, { { role = "user", text = text } }
          end }""",
    )
    with closing(apsw.Connection(str(home.path / "chats.db"))) as owner:
        owner.pragma("journal_mode", "wal")
        owner.execute("CREATE TABLE kv (key TEXT PRIMARY KEY, value)")
        for name in ("wombat", "numbat"):
            owner.execute("INSERT INTO kv VALUES (?, ?)", (f"c:{name}", name))
            assert found(home, name) == [f"chats:{name}"]


def test_deleted_transcripts_outlive_every_kind_of_rebuild(home):
    sessions = [home.claude().user(f"wombat {number}") for number in range(8)]
    home.run("index")
    for session in sessions[:6]:
        session.path.unlink()
    assert sum(session["source_gone"] for session in home.results("sessions")) == 6
    home.run("index", "--reset")
    (home.data / "search.db").unlink()
    assert set(found(home, "wombat")) == session_ids(home) == {s.id for s in sessions}
    assert texts(home, sessions[0].id) == ["wombat 0"]


def test_an_update_reads_and_adds_only_what_is_new(home):
    sessions = [home.claude().user("hello") for _ in range(400)]
    home.run("index")
    before = query(home.data / "history.db", "SELECT * FROM events")
    for session in sessions[:15]:
        session.user("wombat")
    assert home.json("index") == {"files_read": 15, "events_added": 15}
    assert query(home.data / "history.db", "SELECT * FROM events")[:400] == before


def test_the_store_grows_with_new_text_and_not_with_the_number_of_runs(home):

    def size():
        return sum(path.stat().st_size for path in home.data.glob("*.db"))

    session = home.claude().user(random.Random(0).randbytes(200_000).hex(" ", 4))
    with lasting_workers():
        index(home.data)
        before = size()
        for number in range(60):
            session.user(f"turn {number}")
            stored = index(home.data)
    assert len(stored[session.id]) == 61
    assert size() < before * 1.5 + 200_000


def test_a_note_reads_the_same_with_any_line_ends(home):
    for name, end in (("unix", "\n"), ("windows", "\r\n"), ("classic", "\r")):
        home.write(f"notes/{name}.md", end.join(["---", "title: Deploys", "---", "# A", "wombat"]))
    home.run("sources", "add", "obsidian", "--dir", home.path / "notes")
    notes = home.results("sessions", "--all")
    assert [note["title"] for note in notes] == ["Deploys"] * 3
    assert [texts(home, note["id"])[-1] for note in notes] == ["# A\nwombat"] * 3
