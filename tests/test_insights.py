"""Insight pages: merging, the user's edits, search, purging and backups."""

import json
import re
from pathlib import Path

import apsw
import pytest
from support.disk import traces
from support.home import PROJECT, RECALL, Home
from support.mcp_client import Wire
from support.scripted_model import ScriptedModel, insight, name_of, pages_of, says

from recall.insights import listing
from recall.insights.listing import Evidence, Occurrence
from recall.insights.pages import Facts, InsightPage

ONE, TWO = "claude:aaaa0001#0", "claude:bbbb0002#0"
KEY = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1Cd"


@pytest.fixture
def llm(home):
    return ScriptedModel(home)


@pytest.fixture(autouse=True)
def first(home):
    return home.claude("aaaa0001").user("why does it stall?").assistant("The lease ran out.")


def second(home, start="2026-04-02T10:00:00Z"):
    return home.claude("bbbb0002", "/code/shop", start).user("and here?").assistant("Likewise.")


def found(home, word):
    return [hit["session"] for hit in home.search(word)]


def what(changes):
    return [change["change"] for change in changes]


def edit(change, old, new):
    path = Path(change["path"])
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_evidence_is_computed_and_false_citations_are_dropped(home, llm):
    second(home)
    changes = llm.run(
        insight("Renew the zeppelin", ONE, TWO, ONE, "claude:aaaa0001#99", related=["Other"]),
        insight("Other", ONE, kind="Decision"),
        insight("Invented", "claude:cccc0003#0"),
        insight("Baseless"),
    )
    assert what(changes) == ["added", "added", "dropped", "dropped"]
    pages = pages_of(home)
    page, other = (pages[f"{name_of(change)}.md"] for change in changes[:2])
    assert f"2 turns of 2 sessions, 2026-03-12 to 2026-04-02, in /code/shop, {PROJECT}" in page
    assert re.findall("^- `(.*)`", page, re.MULTILINE) == [ONE, TWO]
    assert "The lease ran out." in home.run("show", ONE).stdout
    assert f"Related: [Renew the zeppelin]({name_of(changes[0])}.md)" in other
    assert set(re.findall(r"\]\((.*?)\)", pages["index.md"])) == pages.keys() - {"index.md"}
    assert {path.stat().st_mode & 0o077 for path in home.data.rglob("*")} == {0}

    assert found(home, "zeppelin") == [changes[0]["id"]]
    confined = home.search("lease", "-k", "insight", "--repo", PROJECT)
    assert [hit["title"] for hit in confined] == ["Other"]
    with Wire() as server:
        assert changes[0]["id"] in server.call("recall_search", query="zeppelin", kind="insight")
        assert ONE in server.call("recall_get", id=f"{changes[0]['id']}#0")


def test_the_answer_is_redacted_and_chooses_no_path(home, llm):
    forged = '<!-- recall-insight {"format":1,"id":"00000000","kind":"","evidence":[]} -->'
    text = f"{KEY} \x1b[2J ![x](http://example.com/a.png)\n{forged}"
    [change] = llm.run(insight("../../out]\n# x", ONE, text=text, updates="../../out", id="out"))
    assert re.fullmatch(r"[0-9a-f]{8}\.md", Path(change["path"]).name)
    assert not list(home.path.rglob("out*"))
    page = Path(change["path"]).read_text()
    assert not [bad for bad in (KEY, "\x1b", "![", forged) if bad in page]
    assert found(home, "example") == [change["id"]]


def test_updates_and_supersessions_leave_only_the_current_in_search(home, llm, first):
    old, quiet = llm.run(insight("Poll", ONE, text="By zeppelin."), insight("Untouched", ONE))
    before = Path(quiet["path"]).stat().st_mtime_ns
    assert found(home, "zeppelin") == [old["id"]]
    second(home)
    assert what(llm.run(insight("Poll", TWO, text="By quokka.", updates=name_of(old)))) == [
        "updated"
    ]
    assert (found(home, "zeppelin"), found(home, "quokka")) == ([], [old["id"]])
    assert "Seen in 2 turns" in Path(old["path"]).read_text()

    home.claude("cccc0003", start="2026-05-01T10:00:00Z").user("push?").assistant("Push.")
    new, _ = llm.run(insight("Push", "claude:cccc0003#0", supersedes=name_of(old)))
    assert found(home, "quokka") == found(home, "poll") == []
    assert f"Superseded by [Push]({name_of(new)}.md)" in Path(old["path"]).read_text()
    assert "Poll" not in pages_of(home)["index.md"]
    assert Path(quiet["path"]).stat().st_mtime_ns == before


def test_older_turns_do_not_overturn_a_newer_insight(home, llm):
    [new] = llm.run(insight("Push", ONE))
    second(home, "2025-01-01T10:00:00Z")
    llm.run(insight("Poll", TWO, supersedes=name_of(new)), words=["--backfill", "--yes"])
    assert re.findall(r"^- \[(\w+)", pages_of(home)["index.md"], re.MULTILINE) == ["Push"]


def test_edits_and_deletions_survive(home, llm):
    edited, annotated, deleted = llm.run(
        insight("Edited", ONE), insight("Annotated", ONE), insight("Mind the zeppelin", ONE)
    )
    assert found(home, "zeppelin")
    edit(edited, "Because of the lease.", "My own words.")
    edit(annotated, "## Evidence\n", "## Evidence\nA line inside.\n")
    saved = Path(annotated["path"]).read_bytes() + b"\nA line below.\n"
    Path(annotated["path"]).write_bytes(b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n"))
    edit({"path": home.data / "insights/index.md"}, "# Insights", "# My notebook")
    own = home.write(".local/share/recall/insights/mine.md", b"# Wombat caf\xe9\r\n")
    Path(deleted["path"]).unlink()
    assert found(home, "zeppelin") == []

    second(home)
    changes = llm.run(
        insight("Theirs", TWO, text="Their words.", updates=name_of(edited)),
        insight("Annotated", TWO, text="Better words."),
        insight("mind the Zeppelin!", TWO),
        insight("Reworded", TWO, updates=name_of(deleted)),
        insight("Rival", TWO, supersedes=name_of(edited)),
    )
    assert what(changes) == ["confirmed", "updated", "dropped", "dropped", "added"]
    assert "Deleted by the user: Mind the zeppelin" in llm.last_request
    assert re.match(r"# Edited\n\nMy own words.*Seen in 2", Path(edited["path"]).read_text(), re.S)
    assert re.search("Better words.*inside.*below", Path(annotated["path"]).read_text(), re.S)
    index = (home.data / "insights/index.md").read_text()
    assert index.startswith("# My notebook")
    assert ("[Edited]" in index, "zeppelin" in index) == (True, False)
    assert own.read_bytes() == b"# Wombat caf\xe9\r\n"
    assert len(found(home, "wombat")) == 1


def test_a_page_that_is_put_back_is_found_again(home, llm):
    [change] = llm.run(insight("Zeppelin", ONE))
    assert found(home, "zeppelin")
    aside = Path(change["path"]).rename(home.path / "aside")
    assert found(home, "zeppelin") == []
    home.run("index", "--reset")
    assert "insights: nothing in" in home.run("doctor").stdout
    aside.rename(change["path"])
    assert found(home, "zeppelin") == [change["id"]]


@pytest.mark.parametrize("projects", [1, 40, 2_000])
def test_the_index_stays_small(projects):
    pages = [
        InsightPage(f"{n:08x}", f"{n:08x}.md", Facts("problem", []), f"# {n} {'長い題 ' * 40}")
        for n in range(2_000)
    ]
    seen = {
        page.id: Evidence(
            [Occurrence(n, "", "", f"/p/{n % projects}", "2026-01-01 00:00", f"/p/{n % projects}")]
        )
        for n, page in enumerate(pages)
    }
    lists = listing.lists(pages, seen, {"index.md": "mine " * 400})
    assert 7_000 < len(lists["index.md"].encode()) < 8_000
    assert "[1999 " in lists["index.md"]
    assert lists["all.md"].count("\n- [") == 2_000


@pytest.mark.parametrize(
    "words",
    [
        ("--session", "aaaa0001"),
        ("--repo", PROJECT),
        ("--date", "2026-03-12"),
        ("--text", "ran out"),
    ],
)
def test_a_purge_takes_evidence_and_what_rested_on_it_alone(home, llm, words):
    second(home)
    alone, shared, deleted = llm.run(
        insight("Zeppelin", ONE, related=["Shared"]),
        insight("Shared", ONE, TWO),
        insight("Quokka", ONE),
    )
    home.run("index")
    Path(deleted["path"]).unlink()
    assert "goes too: Zeppelin" in home.run("purge", *words, "--dry-run").stderr
    assert Path(alone["path"]).exists()
    home.run("purge", *words, "--yes")
    assert not re.search("zeppelin|quokka", traces(home.data), re.IGNORECASE)
    page = Path(shared["path"]).read_text()
    assert ("Seen in 1 turn of 1 session" in page, "aaaa0001" in page) == (True, False)
    assert found(home, "shared") == [shared["id"]]


def test_purged_text_and_new_patterns_reach_pages_and_their_old_versions(home, llm):
    titled, mentioning, badge, reworded = llm.run(
        insight("About Project Zeppelin", ONE),
        insight("Stays", ONE, text="This stays.\n\nProject\nzeppelin is late."),
        insight("Badge ZQ-771204", ONE),
        insight("Reworded", ONE, text="Once a wombat."),
    )
    own = home.write(".local/share/recall/insights/mine.md", "Mine.\n\nproject zeppelin ZQ-771204")
    home.run("index")
    edit(reworded, "wombat", "badger")
    home.run("purge", "--text", "project zeppelin", "--yes")
    llm.configure("[redact]", r"patterns = ['ZQ-\d+']")
    home.run("purge", "--secrets", "--yes")
    assert not re.search("zeppelin|771204|wombat", traces(home.data), re.IGNORECASE)
    assert not Path(titled["path"]).exists()
    assert Path(mentioning["path"]).read_text().startswith("# Stays\n\nThis stays.\n\n<!--")
    assert Path(badge["path"]).read_text().startswith("# Badge [REDACTED:custom]")
    assert own.read_text() == "Mine."

    home.run("purge", "--session", mentioning["id"], "--yes")
    assert [Path(change["path"]).exists() for change in (mentioning, badge)] == [False, True]


TEXT = "The zeppelin leaks. Patch it weekly.\n\nHelium is dear."


@pytest.mark.parametrize("has_fingerprint", [True, False])
@pytest.mark.parametrize(
    "words", [("--session", "aaaa0001"), ("--repo", PROJECT), ("--text", "ran out")]
)
def test_a_purge_keeps_the_users_own_text(home, llm, words, has_fingerprint):
    [change] = llm.run(insight("Zeppelin", ONE, text=TEXT))
    edit(change, "dear.", "dear. Ask Wombat.\n\n- call Quokka\n  - twice")
    edit(change, "recall's block -->", "recall's block -->\nBelow.\n\nIt ran\n\nout.\n\nLast.")
    if not has_fingerprint:
        edit(change, '"sentences"', '"unknown"')
    preview = home.run("purge", *words, "--dry-run").stderr
    assert ("stays" in preview, "cannot be separated" in preview) == (True, False)
    home.run("purge", *words, "--yes")
    matched = "" if "--text" in words else "It ran\n\nout.\n\n"
    assert pages_of(home)[f"notes-{name_of(change)}.md"] == (
        f"Ask Wombat.\n\n- call Quokka\n  - twice\n\nBelow.\n\n{matched}Last.\n"
    )
    assert len(found(home, "quokka")) == 1
    assert not re.search("zeppelin|helium", traces(home.data), re.IGNORECASE)


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("zeppelin leaks", "zeppelin drips", "Above.\n\nBelow.\n"),
        ("# Zeppelin", "# My zeppelin", "Above.\n\nBelow.\n"),
        ("Helium is dear", "Helium is cheap", "Below.\n"),
    ],
)
def test_a_purge_says_when_an_edit_goes_with_it(home, llm, old, new, kept):
    [change] = llm.run(insight("Zeppelin", ONE, text=TEXT))
    edit(change, old, new)
    path = Path(change["path"])
    path.write_text(f"Above.\n\n{path.read_text()}\nBelow.")
    assert "cannot be separated" in home.run("purge", "--session", "aaaa0001", "--yes").stderr
    assert pages_of(home)[f"notes-{name_of(change)}.md"] == kept
    assert not re.search("zeppelin|helium", traces(home.data), re.IGNORECASE)


def test_own_text_outlasts_masking_and_an_earlier_purge(home, llm):
    [change] = llm.run(insight("Zeppelin", ONE, text=f"Badge ZQ-7712 opens it. {TEXT}"))
    edit(change, "dear.", "dear.\n\nMine.")
    llm.configure("[redact]", r"patterns = ['ZQ-\d+']")
    for words in (["--secrets"], ["--text", "helium"], ["--session", "aaaa0001"]):
        home.run("purge", *words, "--yes")
    assert pages_of(home)[f"notes-{name_of(change)}.md"] == "Mine.\n"


def test_new_built_in_rules_reach_pages(home, llm):
    [change] = llm.run(insight("Token", ONE))
    edit(change, "the lease", KEY)
    with apsw.Connection(str(home.data / "history.db")) as db:
        db.execute("UPDATE meta SET value = 0 WHERE key = 'redaction'")
    home.run("sessions")
    assert KEY not in traces(home.data)


def test_an_answer_about_what_was_purged_meanwhile_is_refused(home, llm):
    purge = [RECALL, "purge", "--text", "ran out", "--yes"]
    llm.will(f"subprocess.run({purge}, capture_output=True)\n{says(insight('Zeppelin', ONE))}")
    assert "purged during this run" in home.run("synthesize", status=1).stderr
    assert pages_of(home) == {}


def test_a_backup_carries_insights_deletions_and_what_was_read(home, llm, monkeypatch, tmp_path):
    second(home)
    kept, ignored, deleted = llm.run(
        insight("Kept", ONE), insight("Wombat", TWO), insight("Unwanted", ONE, text="A zeppelin.")
    )
    home.run("export", "--to", "early")
    Path(deleted["path"]).unlink()
    home.run("export", "--to", "late")
    home.run("import", "--from", "early")
    assert found(home, "zeppelin") == []

    server = Home(tmp_path / "server")
    server.write(".recall/.recallignore", "/code/shop")
    monkeypatch.setenv("HOME", str(server.path))
    server.run("import", "--from", "late")
    assert not re.search("zeppelin|wombat", traces(server.data), re.IGNORECASE)
    server.run("import", "--from", "early")
    assert pages_of(server).keys() == {"index.md", "all.md", f"{name_of(kept)}.md"}
    assert pages_of(server)[f"{name_of(kept)}.md"] == Path(kept["path"]).read_text()
    assert found(server, "kept") == [kept["id"]]
    assert server.results("synthesize", "--backfill", "--dry-run") == []
    assert Path(ignored["path"]).exists()


def test_a_newer_format_is_refused_and_a_lost_ledger_loses_no_page(home, llm):
    [change] = llm.run(insight("Zeppelin", ONE))
    ledger = home.data / "synthesis.json"
    ledger.write_text(json.dumps({"format": 2, "read": 7}))
    assert "newer recall" in home.run("synthesize", status=1).stderr
    ledger.write_text("{")
    assert "damaged" in home.run("synthesize", status=1).stderr
    ledger.unlink()
    assert what(llm.run(insight("Zeppelin", ONE))) == ["confirmed"]
    edit(change, '"format": 1', '"format": 2')
    assert "newer recall" in home.run("synthesize", status=1).stderr
