"""The command line itself: routing, formats, paging and errors."""

import csv
import io
import json
import os
import pty
import shlex
import shutil
import subprocess
import sys

import pytest
from support.home import RECALL, REPOSITORY

from recall.cli.commands import COMMANDS


@pytest.fixture
def cycle(home):
    return (
        home.claude("94dc8775-aaaa").user("Fix the import cycle").assistant("I moved the logger.")
    )


def test_bare_recall_off_a_terminal_lists_every_command(home):
    shown = home.run().stdout
    assert [name for name in COMMANDS if f"\n  {name} " not in shown] == []


def test_every_command_is_in_the_manual():
    manual = (REPOSITORY / "docs/commands.md").read_text()
    assert [name for name in COMMANDS if f"`{name}" not in manual] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(home, name):
    if name != "hook":  # it must stay silent whatever it is given
        assert home.run(name, "--help").stdout.startswith(f"usage: recall {name}")


def test_python_dash_m_is_the_same_command(home, cycle):
    done = subprocess.run([sys.executable, "-m", "recall", "cycle"], capture_output=True, text=True)
    assert "claude:94dc8775#0" in done.stdout


def test_a_hit_shows_when_where_and_why(home, cycle):
    assert home.run("how", "did", "we", "fix", "the", "import", "cycle").stdout == (
        "2026-03-12 10:00  claude  /home/dev/acme-api  Fix the import cycle\n"
        "  claude:94dc8775#0  user\n"
        "  «Fix» the «import» «cycle»\n\n"
    )


def test_a_hit_has_the_promised_fields(home, cycle):
    [hit] = home.search("logger")
    assert hit.pop("score") > 0
    assert hit == {
        "session": cycle.id,
        "index": 1,
        "source": "claude",
        "project": "/home/dev/acme-api",
        "title": "Fix the import cycle",
        "time": "2026-03-12T10:01:00.000+00:00",
        "type": "assistant",
        "snippet": "I moved the logger.",
        "path": str(cycle.path),
        "line": 2,
        "superseded": False,
    }


def test_a_session_has_the_promised_fields(home, cycle):
    assert home.results("sessions") == [
        {
            "id": cycle.id,
            "source": "claude",
            "kind": "session",
            "project": "/home/dev/acme-api",
            "title": "Fix the import cycle",
            "started": "2026-03-12T10:00:00.000+00:00",
            "ended": "2026-03-12T10:01:00.000+00:00",
            "events": 2,
            "parent": None,
            "relation": None,
            "path": str(cycle.path),
            "source_gone": False,
            "resume": "claude --resume 94dc8775-aaaa",
        }
    ]
    assert [session["id"] for session in home.results("session", "cycle")] == [cycle.id]


@pytest.mark.parametrize("words", ["import cycle", "show me the cycle", "status of the cycle"])
def test_a_command_followed_by_words_it_does_not_take_is_a_search(home, cycle, words):
    done = home.run(*words.split())
    assert "claude:94dc8775#0" in done.stdout
    assert "searching for these words" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "--source claude -n 1 find import cycle",
        "find import --source claude cycle -n 1",
        "--source=claude-code cycle --results 1",
        "-k session --role user_message search -- cycle",
    ],
)
def test_options_stand_anywhere(home, cycle, line):
    assert [hit["index"] for hit in home.results(*line.split())] == [0]


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("--maxfail", "put `--` before it"),
        ("x --since 01/02/2026", "year first"),
        ("x --since 2026-02-30", "not a real time"),
        ("x --since today --until 2020-01-01", "Swap them"),
        ("x --type robot", "Choose from user"),
        ("x -n 0", "at least 1"),
        ("x --format xml", "jsonl"),
        ("search", "what to search for is missing"),
        ("x" * 2001, "the limit is 2,000"),
    ],
)
def test_bad_usage_names_the_fix(home, cycle, line, fix):
    assert fix in home.run(*line.split(), status=2).stderr


def test_a_misspelt_source_is_an_error_not_an_empty_answer(home, cycle):
    assert "claude" in home.run("cycle", "--source", "cluade", status=2).stderr


def test_following_next_command_gives_every_hit_once(home):
    wanted = {home.claude().user(f"flag --maxfail {n}").id for n in range(5)}
    line, found = "recall --json -n 2 -- --maxfail", []
    while line:
        page = json.loads(home.run(*shlex.split(line)[1:]).stdout)
        found += [hit["session"] for hit in page["results"]]
        line = page["next_command"]
    assert sorted(found) == sorted(wanted)


def test_jsonl_and_csv_hold_the_same_rows_and_no_formula(home):
    home.claude().user('=HYPERLINK("x"), "quoted"')
    [line] = home.run("sessions", "--format", "jsonl").stdout.splitlines()
    [row] = csv.DictReader(io.StringIO(home.run("sessions", "--format", "csv").stdout))
    assert list(row) == list(json.loads(line))
    assert row["title"] == '\'=HYPERLINK("x"), "quoted"'


@pytest.mark.parametrize("output_format", ["table", "json", "csv"])
def test_transcript_text_cannot_drive_the_terminal(home, output_format):
    nasty = "wombat \x1b[2J \x1b]0;title\x07 \x9b1m \rover \u202eright"
    session = home.claude(project=f"/p/{nasty}").user(nasty).tool(nasty, {}, nasty)
    for words in (["wombat"], ["sessions"], ["show", session.id, "--full"], ["last"]):
        shown = subprocess.check_output([RECALL, *words, "--format", output_format]).decode()
        assert "wombat" in shown
        assert not set(shown) & set("\x1b\x07\x9b\r\u202e")


@pytest.mark.parametrize(("variables", "is_coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal_that_wants_it(home, cycle, variables, is_coloured):
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", **variables}
    subprocess.run([RECALL, "cycle"], stdout=terminal, env=environment, check=True)
    assert (b"\x1b[" in os.read(screen, 4096)) == is_coloured


def test_a_closed_pipe_is_not_an_error(home):
    session = home.claude().user("word " * 100_000)
    done = subprocess.run(
        ["bash", "-c", f"set -o pipefail; {RECALL} show {session.id} | head -1"],
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_with_no_history_recall_says_where_it_looked(home):
    done = home.run("anything")
    assert done.stdout == ""
    assert "~/.claude" in done.stderr
    assert "~/.codex" in done.stderr


def test_a_keyword_search_imports_nothing_heavy(home, cycle):
    home.run("index")
    home.run("index")
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    report = home.run("cycle", "--mode", "keyword", env=environment).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    assert "apsw" in imported
    heavy = {"numpy", "onnxruntime", "lupa", "msgspec", "rich", "textual", "anyio", "subprocess"}
    assert imported & heavy == set()


LISTS = "search sessions session related show last conversation history timeline errors projects"


@pytest.mark.parametrize("name", [*LISTS.split(), "symbols", "diffs", "file-history"])
def test_an_empty_csv_list_has_the_header_of_a_full_one(home, name):
    shutil.copytree(REPOSITORY / "examples/home", home.path, dirs_exist_ok=True)
    argument = {
        "search": "cycle",
        "session": "cycle",
        "related": "40676b22",
        "show": "40676b22",
        "file-history": "middleware.py",
    }
    words = [name, *argument.get(name, "").split(), "--format", "csv"]
    header, _, rest = home.run(*words).stdout.partition("\n")
    assert rest
    assert home.run(*words, "--offset", "99").stdout == f"{header}\n"


def test_a_query_that_starts_with_a_command_is_searched_or_pointed_to_search(home, cycle):
    assert "claude:94dc8775#0" in home.run("setup", "import", "cycle").stdout
    for name, status in (("setup", 2), ("resume", 1), ("file", 1)):
        assert f"recall search {name} upload" in home.run(name, "upload", status=status).stderr


def test_an_empty_list_of_sessions_says_so(home, cycle):
    assert "no session fits" in home.run("sessions", "--repo", "elsewhere").stderr


def test_a_backup_without_its_flag_is_an_error_and_not_a_search(home, cycle):
    assert "--to" in home.run("export", "backup.db", status=2).stderr
    assert "--from" in home.run("import", home.write("backup.db", ""), status=2).stderr
    assert "claude:94dc8775#0" in home.run("import", "cycle.db").stdout


def test_single_results_come_as_csv_too(home):
    home.claude().user("hello")
    assert home.run("index", "--format", "csv").stdout == "files_read,events_added\n1,1\n"
    assert home.run("watch", "--format", "csv").stdout == "on,watching,process\nfalse,false,\n"
