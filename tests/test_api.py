"""The Python API, and that it answers for its caller rather than for its own process."""

import doctest
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.file_tools import write
from support.home import REPOSITORY, Home

import recall
from recall import NotFoundError, Recall, StoreError, UsageError, times
from recall.caller import Caller
from recall.cli.output import row_of


@pytest.fixture
def examples(home):
    shutil.copytree(REPOSITORY / "examples/home", home.path, dirs_exist_ok=True)


def test_the_documented_examples_run(examples):
    page = (REPOSITORY / "docs/python.md").read_text().replace("```", "")
    test = doctest.DocTestParser().get_doctest(page, {}, "python.md", None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert (failed, tried > 10) == (0, True)


def test_every_reading_method_is_documented():
    page = (REPOSITORY / "docs/python.md").read_text()
    public = {name for name in vars(Recall) if not name.startswith("_")}
    assert {name for name in public if f"`{name}" not in page} == set()


@pytest.mark.parametrize(
    ("words", "ask"),
    [
        (["search", "cycle"], lambda history: history.search("cycle")),
        (["sessions"], Recall.sessions),
        (["related", "40676b22"], lambda history: history.related("40676b22")),
        (["show", "40676b22"], lambda history: history.transcript("40676b22").events),
        (["timeline"], lambda history: history.timeline()[::-1]),
        (["errors"], Recall.errors),
        (["projects"], Recall.projects),
        (["symbols"], Recall.symbols),
        (["diffs"], Recall.diffs),
        (["file-history", "middleware.py"], lambda history: history.file_history("middleware.py")),
    ],
)
def test_results_have_the_fields_of_the_json(home, examples, words, ask):
    assert list(map(row_of, ask(Recall()))) == home.results(*words) != []


def test_results_are_typed_and_cannot_be_changed(examples):
    [hit] = Recall().search("cycle", limit=1)
    assert (hit.superseded, hit.session.source_gone) == (False, False)
    assert type(hit.superseded) is type(hit.session.source_gone) is bool
    assert hit.time.utcoffset() is not None
    assert {hit} == set(Recall().search("cycle", limit=1))
    with pytest.raises(AttributeError):
        hit.score = 1


def test_two_stores_are_open_at_once(home, tmp_path):
    home.claude().user("a wombat")
    with Recall(tmp_path / "one") as one, Recall(tmp_path / "other") as other:
        home.write(tmp_path / "other/.recallignore", "acme-api")
        home.claude(project="/home/dev/shop").user("a numbat")
        assert (len(one.sessions()), len(other.sessions())) == (2, 1)
        home.claude(project="/home/dev/shop").user("each call sees what is new")
        assert (len(one.sessions()), len(other.sessions())) == (3, 2)
    assert not home.data.exists()


def test_it_answers_for_callers_with_other_homes_folders_zones_and_sessions(tmp_path, capfd):
    def ask(name, zone):
        theirs = Home(tmp_path / name)
        project = theirs.path / "app"
        (project / ".git").mkdir(parents=True)
        for folder in (project, theirs.path / "elsewhere"):
            earlier = theirs.claude(project=folder, start="2026-03-01T21:30:00Z").user("a quoll")
            write(earlier, f"{name} {folder.name}", f"{folder}/a.txt")
        own = theirs.claude(project=project).user("find the quoll")
        variables = {"HOME": str(theirs.path), "TZ": zone, "CLAUDE_CODE_SESSION_ID": own.name}
        with Recall(caller=Caller(str(project), {**os.environ, **variables})) as history:
            [hit] = history.search("quoll", mode="keyword", cwd=True)
            return (
                times.iso(hit.time),
                len(history.sessions(date="2026-03-02")),
                history.file("./a.txt").content,
                "claude, ~/app, " in history.handoff(history.last()).text,
            )

    with ThreadPoolExecutor() as threads:
        answers = list(threads.map(ask, ("ann", "bob"), ("MSK-3", "America/New_York")))
    assert answers == [
        ("2026-03-02T00:30:00.000+03:00", 2, "ann app", True),
        ("2026-03-01T16:30:00.000-05:00", 0, "bob app", True),
    ]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("zone", ["Europe/Berlin", ":Asia/Kolkata", "EST5EDT,M3.2.0,M11.1.0", ""])
def test_a_callers_zone_is_read_as_the_c_library_reads_it(zone, monkeypatch):
    other = Caller("/", {"TZ": zone})
    assert other.zone is not None

    @settings(max_examples=30)
    @given(st.integers(10**12, 2 * 10**12))
    def check(moment):
        offset = times.local(other, moment).utcoffset().total_seconds()
        assert offset == time.localtime(moment // 1000).tm_gmtoff

    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        check()
    time.tzset()


def test_errors_share_one_base(home, examples):
    history = Recall()
    for kind, ask in (
        (NotFoundError, lambda: history.transcript("nothing")),
        (NotFoundError, lambda: history.file("nothing.py")),
        (UsageError, lambda: history.search("cycle", since="01/02/2026")),
        (UsageError, lambda: history.search("cycle", mode="fuzzy")),
        (UsageError, lambda: history.search("cycle", project="acme-api")),
        (UsageError, lambda: history.sessions(limit=0)),
        (StoreError, Recall(home.write("broken/history.db", "x" * 5_000).parent).sessions),
        (StoreError, Recall("/dev/null/store").sessions),
    ):
        with pytest.raises(kind) as raised:
            ask()
        assert isinstance(raised.value, recall.RecallError)


@pytest.mark.parametrize(
    "ask",
    [
        lambda history: history.sessions(limit=None),
        lambda history: history.sessions(source=["claude"]),
        lambda history: history.transcript("40676b22", offset=-1),
        lambda history: history.transcript("40676b22#5", context=-1),
        lambda history: history.handoff("40676b22", max_chars=0),
        lambda history: history.file("middleware.py", first_line=0),
        lambda history: history.file("middleware.py", first_line=3, last_line=2),
        lambda history: Recall(""),
    ],
)
def test_a_wrong_argument_is_a_usage_error(examples, ask):
    with pytest.raises(UsageError):
        ask(Recall())


def test_paths_and_extreme_values_are_taken(examples):
    history = Recall()
    extremes = {"limit": sys.maxsize, "since": datetime.min, "until": datetime.max}
    assert history.sessions(**extremes) == history.sessions(limit=1000)
    assert history.file(Path("middleware.py")) == history.file("middleware.py")


def test_threads_that_share_it_all_see_the_first_index(examples):
    history = Recall()
    with ThreadPoolExecutor() as threads:
        pages = list(threads.map(lambda _: history.sessions(), range(4)))
    assert pages[0] and all(page == pages[0] and not page.notices for page in pages)


def test_a_time_may_be_a_datetime(examples):
    found = Recall().sessions(since=datetime(2026, 3, 11, tzinfo=UTC))
    assert list(found) == list(Recall().sessions(since="2026-03-11")) != []


def test_importing_it_is_cheap():
    code = "import sys, recall; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=REPOSITORY, text=True)
    assert {"apsw", "typing", "re", "recall.api"}.isdisjoint(loaded.split())
