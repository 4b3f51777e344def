"""`recall purge`: what it names goes for good, and nothing else does."""

import json
import os
import pty
import subprocess

import pytest
from support.disk import query, session_ids, texts, traces
from support.home import RECALL
from support.in_process import open_store
from support.other_versions import other_recall


def titled(session, title):
    return session.append(json.dumps({"type": "ai-title", "aiTitle": title}).encode() + b"\n")


def fork_of(home, origin):
    fork = home.claude(start="2026-03-13T10:00:00Z")
    return fork.append(origin.path.read_bytes()).user("only in the fork")


@pytest.fixture
def pair(home):
    doomed = home.claude("doomed", "/work/quokka", "2026-03-10T10:00:00Z").user("wombat plan")
    doomed.tool("Write", {"file_path": "/work/numbat.txt", "content": "dingo"}, "written")
    titled(doomed, "Platypus title")
    return doomed, home.claude("kept").user("ordinary words")


@pytest.mark.parametrize(
    "choice",
    [("--session", "doomed"), ("--project", "quokka"), ("--date", "2026-03-10")],
    ids=lambda choice: choice[0],
)
def test_purged_history_leaves_no_trace_and_never_returns(home, pair, choice):
    doomed, kept = pair
    words = ("wombat", "numbat", "dingo", "platypu")
    home.run("export", "--to", "backup")
    assert all(word in traces(home.data) for word in words)

    assert "claude:doomed" in home.run("purge", *choice, "--yes").stdout
    assert not [word for word in words if word in traces(home.data)]
    home.run("index", "--reset")
    doomed.path.rename(doomed.path.parent.parent / doomed.path.name)
    home.run("import", "--from", "backup")
    assert session_ids(home) == {kept.id}
    assert not [word for word in words if word in traces(home.data)]
    assert [hit["session"] for hit in home.search("ordinary")] == [kept.id]


def test_nothing_goes_without_a_yes(home, pair):
    doomed, kept = pair
    assert "--yes" in home.run("purge", "--session", "doomed", status=1).stderr
    (row,) = home.results("purge", "--session", "doomed", "--dry-run", "--yes")
    assert (row["id"], row["affected"], row["whole"]) == (doomed.id, 3, True)
    for answer, left in ((b"\n", {doomed.id, kept.id}), (b"y\n", {kept.id})):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        subprocess.run([RECALL, "purge", "--session", "doomed"], stdin=terminal, timeout=60)
        os.close(keyboard)
        os.close(terminal)
        assert session_ids(home) == left


@pytest.mark.parametrize(
    "words",
    [
        (),
        ("--text", " "),
        ("--source", "claude", "--session", ""),
        ("--source", "claude", "--type", "user"),
        ("--ignored", "--source", "claude"),
    ],
)
def test_a_purge_that_names_nothing_clearly_is_refused(home, pair, words):
    home.run("purge", *words, "--yes", status=2)
    assert len(session_ids(home)) == 2


def test_a_repeated_option_is_refused_rather_than_half_obeyed(home):
    one, other = home.claude().user("apples"), home.claude().user("pears")
    home.run("purge", "--session", one.id, "--session", other.id, "--yes", status=2)
    home.run("purge", "--text", "apples", "--match", "pears", "--yes", status=2)
    assert len(session_ids(home)) == 2


def test_text_takes_only_its_events_and_the_session_goes_on(home):
    session = home.claude().user("first").assistant("Ask Dr\nWombat  Müller").user("third")
    session.tool("Write", {"file_path": "/a.txt", "content": "neighbour"}, "written")
    session.tool(
        "Edit", {"file_path": "/a.txt", "old_string": "dr wombat müller", "new_string": "x"}
    )
    home.run("purge", "--text", "DR WOMBAT MÜLLER", "--yes")
    fork = fork_of(home, session)
    events = home.events(session.user("later").id)
    assert [event["index"] for event in events] == [0, 2, 3, 4, 6, 7]
    assert [events[index]["text"] for index in (0, 1, -1)] == ["first", "third", "later"]
    assert not any(event["superseded"] for event in events)
    assert texts(home, fork.id)[:2] == ["first", "third"]
    assert "wombat" not in traces(home.data)
    assert "neighbour" in traces(home.data)


def test_an_event_stays_out_when_a_plugin_words_it_differently(home):
    session = home.claude().user("first").assistant("wombat")
    home.run("purge", "--text", "wombat", "--yes")
    session.path.write_text(session.path.read_text().replace("wombat", "the wombat, reworded"))
    assert texts(home, session.id) == ["first"]


def test_text_in_a_title_alone_takes_the_title(home, pair):
    home.run("purge", "--text", "platypus", "--yes")
    pair[0].user("more")
    assert home.results("sessions", "--project", "quokka")[0]["title"] == "wombat plan"
    assert "platypu" not in traces(home.data)


def test_a_date_takes_that_day_only(home):
    session = home.claude(start="2026-03-10T23:58:00Z").user("one").user("two").user("three")
    home.run("purge", "--until", "2026-03-10", "--yes")
    assert texts(home, session.user("four").id) == ["three", "four"]


def test_subagents_and_a_forks_copies_go_along(home):
    origin = home.claude("origin").user("shared beginning")
    fork = fork_of(home, origin)
    folder = ".claude/projects/-project/origin/subagents"
    home.write(f"{folder}/agent-1.jsonl", origin.line("user", "wombat", isSidechain=True))
    assert fork.id[:15] in home.run("purge", "--session", "origin", "--yes").stdout
    home.write(f"{folder}/agent-2.jsonl", origin.line("user", "numbat", isSidechain=True))
    assert session_ids(home) == {fork.id}
    assert texts(home, fork.id) == ["only in the fork"]
    assert "beginning" not in traces(home.data)


@pytest.mark.parametrize(
    "choice",
    [
        ("--session", "doomed"),
        ("--session", "doomed", "--date", "2026-03-10"),
        ("--project", "quokka"),
    ],
    ids=["whole", "events", "project"],
)
def test_a_fork_made_after_a_purge_brings_nothing_back(home, pair, choice):
    home.run("purge", *choice, "--yes")
    assert texts(home, fork_of(home, pair[0]).id) == ["only in the fork"]
    assert not [word for word in ("wombat", "dingo", "platypu") if word in traces(home.data)]


def test_purging_a_fork_leaves_its_origin_whole(home):
    origin = home.claude("origin").user("shared beginning")
    fork = fork_of(home, origin)
    assert "claude:origin keeps" in home.run("purge", "--session", fork.id, "--yes").stderr
    home.run("index", "--reset")
    assert texts(home, origin.user("more").id) == ["shared beginning", "more"]
    assert not home.events(origin.id)[0]["superseded"]


def test_an_unmarked_copy_goes_whichever_id_sorts_first(home):
    origin = home.claude("zzz").user("wombat")
    home.write(origin.path.with_stem("aaa"), origin.path.read_text().replace(': "zzz"', ': "aaa"'))
    home.run("purge", "--session", origin.id, "--yes")
    assert "wombat" not in traces(home.data)


def test_a_purge_spares_a_session_that_only_shares_a_title_or_a_call_id(home):
    def codex(word):
        call = {"type": "function_call", "call_id": "call_0", "name": word, "arguments": '{"a": 1}'}
        records = [("session_meta", {"id": word, "cwd": "/work"}), ("response_item", call)]
        lines = [json.dumps({"type": kind, "payload": payload}) + "\n" for kind, payload in records]
        home.write(f".codex/sessions/rollout-{word}.jsonl", "".join(lines))
        return f"codex:{word}"

    def claude(word):
        session = home.claude().user(word)
        session.append(b'{"type": "ai-title", "aiTitle": "Fix the tests"}\n')
        return session.id

    spared = [codex("numbat")]
    for session in (codex("wombat"), claude("wombat")):
        home.run("purge", "--session", session, "--yes")
    spared.append(codex("quokka"))
    assert [[e["inherited"] for e in home.events(session)] for session in spared] == [[False]] * 2
    assert home.json("show", claude("quokka"))["session"]["title"] == "Fix the tests"


def test_another_stores_purge_takes_nothing_unasked(home, monkeypatch):
    session = home.claude().user("wombat")
    home.run("index")
    with monkeypatch.context() as patch:
        patch.setenv("RECALL_HOME", str(home.path / "second"))
        home.run("purge", "--session", session.id, "--yes")
        home.run("export", "--to", "backup")
    session.path.unlink()
    home.run("import", "--from", "backup")
    assert texts(home, session.id) == ["wombat"]


@pytest.mark.parametrize("source", ["claude", "codex"])
def test_a_source_goes_with_its_fallback_files_and_titles(home, source):
    home.copy_sample("claude")
    home.copy_sample("codex")
    others = {name for name in session_ids(home) if not name.startswith(source)}
    home.run("purge", "--source", source, "--yes")
    home.run("index", "--reset")
    assert session_ids(home) == others
    sources = query(home.data / "history.db", "SELECT DISTINCT source FROM sessions")
    assert (source,) not in sources


def test_vectors_of_purged_text_go_and_the_others_stay(home, pair, model):
    def vectors():
        return query(home.data / "search.db", "SELECT count(*) FROM vectors")[0][0]

    home.run("index", "--wait")
    assert vectors() == 3
    home.run("purge", "--session", "doomed", "--yes")
    assert vectors() == 1


def test_a_wipe_cut_off_at_its_last_step_is_finished_by_any_command(home, pair):
    dying = {"recall.store.rewrite.wipe._compact": "lambda *_: os._exit(9)"}
    with other_recall(home, dying):
        home.run("purge", "--session", "doomed", "--yes", status=9)
    assert "wombat" in traces(home.data)
    home.run("sessions")
    assert "wombat" not in traces(home.data)


def test_nothing_is_left_in_the_logs_that_another_process_keeps_open(home, pair):
    with open_store() as store:
        store.search.execute("SELECT count(*) FROM events").fetchall()
        home.run("index")
        assert (home.data / "history.db-wal").stat().st_size
        home.run("purge", "--session", "doomed", "--yes")
        # Looked at from another process: closing a file here would drop SQLite's locks on it.
        subprocess.run(["cp", "-R", home.data, home.path / "copy"], check=True)
    assert "wombat" not in traces(home.path / "copy")
