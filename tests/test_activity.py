"""The activity commands, as a user runs them."""

import subprocess
from datetime import UTC, datetime

import pytest
from support.file_tools import edit, read, write
from support.home import PROJECT
from support.in_process import caller, open_store

from recall import Recall, locks
from recall.activity import failures, languages, symbols
from recall.filters import Filters
from recall.shell import diagnostics

FAILED = "FAILED tests/test_a.py::test_sum - assert {} == 4\n1 failed in 0.1s"


def run(session, command, output="", error=False):
    return session.tool("Bash", {"command": command}, output, error)


def fix_a_test(session):
    write(session.user("mend the sum"), "def add(a, b):\n    return a - b\n")
    run(session, "pytest -q", FAILED.format(0), error=True)
    edit(session, "a - b", "a * b + 1")
    run(session, "pytest -q 2>&1 | tail -3", FAILED.format(5))
    edit(session, "a * b + 1", "a + b")
    run(session, "pytest -q", "1 passed")
    run(session, "git commit -am 'Mend'", "[main 1a2b3c4] Mend")
    return session.assistant("It adds now.")


def test_the_timeline_tells_the_work_in_order(home):
    home.claude(start="2026-03-11T10:00:00Z").user("yesterday")
    fix_a_test(home.claude())
    home.claude(project="/other", start="2026-03-12T10:02:30Z").user("meanwhile")
    kinds = [entry["kind"] for entry in home.results("timeline", "--last")]
    assert " ".join(kinds) == "prompt edit prompt failure edit failure edit command commit"
    assert home.results("timeline")[0]["text"] == "yesterday"
    assert [e["text"] for e in home.results("timeline", "-n", "2", "--offset", "1")] == [
        f"{PROJECT}/app/main.py",
        "pytest -q",
    ]
    assert "edit     app/main.py" in home.run("timeline").stdout


def test_conversation_and_history_interleave_sessions(home):
    first = home.claude().user("one").assistant("three " + "long " * 400)
    run(first, "ls", "listing").user("<bash-input>pwd</bash-input>")
    home.claude(start="2026-03-12T10:00:30Z").user("two\x1b[2J")

    def words(*command):
        return [event["text"][:3] for event in home.results(*command)]

    assert words("conversation") == ["one", "two", "thr"]
    assert words("conversation", "--with-tools") == ["one", "two", "thr", "ls", "lis", "pwd"]
    assert words("history") == ["one", "two", "pwd"]
    assert words("history", "--session", first.id, "--type", "user") == ["one"]
    short, full = (home.run("conversation", *flag).stdout for flag in ([], ["--full"]))
    assert "more characters" in short
    assert full.count("long") == 400
    assert "\x1b" not in full


def test_errors_groups_repeats_and_names_the_edits_that_fixed_them(home):
    session = fix_a_test(home.claude())
    run(session, "cat old.log", FAILED.format(1))
    run(session, "cargo build", "error[E0425]: cannot find value `x`", error=True)
    edit(session, "no", "such", error=True)

    build, test = home.results("errors")
    assert (build["kind"], build["count"], build["passed"]) == ("build", 1, None)
    assert (test["kind"], test["count"]) == ("test", 2)
    assert test["passed"].startswith("2026-03-12T10:12")
    assert [change["index"] for change in test["edits"]] == [5, 9]
    assert "after edits to app/main.py" in home.run("errors").stdout
    assert home.results("errors", "--all")[0]["tool"] == "Edit"
    assert home.results("errors", "--until", "2026-03-12T10:05")[0]["count"] == 1

    run(session, "cargo build", "Finished")
    assert home.results("errors")[0]["passed"]
    home.run("purge", "--session", session.id, "--yes")
    assert home.results("errors") == home.results("symbols") == []
    assert b"cannot find value" not in b"".join(f.read_bytes() for f in home.data.glob("*.db*"))


@pytest.mark.parametrize(
    ("command", "output", "kind"),
    [
        ("go test ./... | tail", "--- FAIL: TestSum (0.00s)\nFAIL", "test"),
        ("npm test | tail", "\x1b[31m  ● cart › totals\x1b[0m", "test"),
        ("npx tsc | head", "src/a.ts(3,1): error TS2304: Cannot find name 'x'.", "build"),
        ("turbo run ci | tail", "@acme/web:ci: a.c:3:1: error: expected ';'", "build"),
        ("go build . | head", "./a.go:3:2: undefined: x", "build"),
        ("flake8 | head", "a.py:1:1: F401 'os' imported but unused", "lint"),
        ("eslint . | tail", "  3:7  error  'x' is unused  no-unused-vars", "lint"),
        ("python a.py | tail", "Traceback (most recent call last):\nKeyError: 'x'", "command"),
        ("pytest", "tests/test_error.py ..\n2 passed, 0 failed", None),
        ("git log | head", "FAILED tests/test_a.py::test_sum", None),
    ],
)
def test_errors_are_found_when_the_exit_status_is_hidden(command, output, kind):
    problem = diagnostics.of_command(command, output, has_failed=False)
    assert (problem and problem.kind) == kind


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("grep -r x tests", "", None),
        ("git diff --no-index a b", "diff --git a/a b/b\n-x", None),
        ("rm tests/a", "Exit code 1\nrm: no such file\n", ("command", "rm: no such file")),
        ("make", "starting\nno space\n\nCommand exited with code 2", ("build", "no space")),
    ],
)
def test_other_failures_are_told_by_their_last_words(command, output, expected):
    problem = diagnostics.of_command(command, output, has_failed=True)
    assert (problem and problem[:2]) == expected


@pytest.mark.parametrize(
    "refusal",
    [
        "The user doesn't want to proceed with this tool use. The user said:\nnot now",
        "The user rejected permission to use this specific tool call.",
        "exec command rejected by user",
    ],
)
def test_a_refused_command_has_neither_failed_nor_passed(home, refusal):
    session = home.claude().user("build it")
    run(session, "make", "no space", error=True)
    run(session, "make", refusal, error=True)
    assert [(row["count"], row["passed"]) for row in home.results("errors")] == [(1, None)]
    assert [row["kind"] for row in home.results("errors", "--all")] == ["tool", "build"]


def test_a_project_spans_its_worktrees(home):
    main, tree = home.path.resolve() / "shop", home.path.resolve() / "shop-topic"
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", main]
    main.mkdir()
    for words in (["init"], ["commit", "--allow-empty", "-mstart"], ["worktree", "add", tree]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    today = datetime.now(UTC).strftime("%Y-%m-%dT00:00:00Z")
    home.claude(project=main).user("old")
    write(home.claude(project=tree, start=today).user("new"), "x", path=f"{tree}/a.py")
    home.claude().user("elsewhere")

    shop, other = home.results("projects", "list", "--source", "claude")
    assert (shop["project"], shop["sessions"], other["project"]) == (str(main), 2, PROJECT)
    assert (shop["activity"], shop["sparkline"]) == ([0] * 13 + [3], "·" * 13 + "█")
    [status] = home.results("projects", "status", "shop")
    assert status["folders"] == [str(main), str(tree)]
    assert status["recent_files"] == [f"{tree}/a.py"]
    assert "latest sessions" in home.run("projects", "status").stdout


def test_symbols_have_their_file_line_and_session(home):
    session = write(home.claude(), "import os\n\n\nclass Handler:\n    pass\n# def handle_no():\n")
    edit(session, "    pass", "    def handle_running(self):\n        handle_call()")
    edit(session, "import os", "def handle_refused(): pass", error=True)
    read(session, "}\n\nfunc handleGo() {\n\tx()", first=40, total=99, path=f"{PROJECT}/a.go")

    def search(glob):
        return [(s["name"], s["line"]) for s in home.results("symbols", "--search", glob)]

    assert search("*runni*") == search("handle_runni*") == [("handle_running", 5)]
    for _ in ("parsed now", "parsed before"):
        assert search("handle*") == [("handleGo", 42), ("handle_running", 5), ("Handler", 4)]
    assert {s["session"] for s in home.results("symbols")} == {session.id}
    assert "'*andle*'" in home.run("symbols", "--search", "andle").stderr


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("a.py", "class A:\n  async def b(s): ...\ntype C = int", "class A, function b, type C"),
        ("a.js", "const a = () => 1\nclass B { c() {} }", "function a, class B, method c"),
        (
            "a.ts",
            "interface A {}\ntype B = 1\nexport function c() {}",
            "type A, type B, function c",
        ),
        ("a.ts", "  }\n  private async a(x: B): C {\n    if (x) {\n      y()", "method a"),
        ("a.tsx", "const A = () => <b />", "function A"),
        ("a.go", "type A struct{}\nfunc (a A) B() {}", "type A, method B"),
        ("a.rs", "struct A;\nimpl A { pub fn b() {} }", "type A, function b"),
        ("a.java", "class A { void b() {} }", "class A, method b"),
        ("a.cs", "class A { void b() {} }", "class A, method b"),
        ("a.c", "struct A { int x; };\nchar *b(void) { c(); }", "type A, function b"),
        ("a.cpp", "class A {};\nvoid A::b() {}", "class A, method b"),
        ("a.rb", "class A\n  def b; end\nend", "class A, method b"),
        ("a.php", "<?php\nclass A {}\nfunction b() {}", "class A, function b"),
        ("a.sh", "a() { b; }", "function a"),
        ("a.lua", "local function a() end\nfunction M.b() end", "function a, function b"),
        ("a.kt", "class A\nfun b() {}", "class A, function b"),
        ("a.swift", "class A {}\nfunc b() {}", "class A, function b"),
    ],
)
def test_each_language(name, code, expected):
    found = languages.definitions(name, code, is_whole=False)
    assert ", ".join(f"{d.kind} {d.name}" for d in found) == expected


def test_answers_are_the_same_read_only_while_indexing_and_derived_ahead(home):
    fix_a_test(home.claude())
    home.run("index")

    def answers(store):
        return failures.find(store, Filters(), 9, 0, with_tools=False), symbols.find(
            store, Filters(), 9, 0, glob="add*"
        )

    with open_store() as store, locks.hold(caller(), "index"):
        busy = answers(store)
    with open_store() as store:
        store.writable = False
        assert answers(store) == busy
    with open_store() as store:
        assert Recall().admin.derive_some()
        while Recall().admin.derive_some():
            pass
        assert failures.derive_some(store) is symbols.derive_some(store) is None
        assert answers(store) == busy
    assert [len(found) for found in busy] == [1, 1]
