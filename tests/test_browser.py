"""The browser, driven by Textual's pilot over a real store, and as a command on a terminal."""

import asyncio
import base64
import fcntl
import os
import re
import select
import shutil
import struct
import subprocess
import sys
import termios
import time
from contextlib import asynccontextmanager, contextmanager
from datetime import UTC, datetime, timedelta
from functools import wraps

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from support.home import RECALL, REPOSITORY, wait_until
from support.in_process import caller
from textual import events

from recall import Recall, locks
from recall.search.spelling import Terms
from recall.text import sanitise
from recall.tui import lines
from recall.tui.events import render_markdown
from recall.tui.finder import Browser
from recall.tui.picker import Picker

CYCLE = "claude:40676b22-8098-5211-a4fe-95fc055c0eb4"


def piloted(test):
    @wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.finder = pilot, pilot.app, pilot.app.finder

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await self.pilot.pause(0.005)

    async def settle(self):
        def is_idle():
            screens = [s for s in self.app.screen_stack if not isinstance(s, Picker)]
            pumps = [self.app, *self.app.screen.walk_children(with_self=True), *screens]
            return (
                self.finder.has_begun
                and not any(pump.message_queue_size for pump in pumps)
                and not any(lane.is_busy for screen in screens for lane in screen.lanes)
            )

        # A message that is being handled is in no queue, so one quiet look proves nothing.
        looks = []
        await self.until(lambda: looks.append(is_idle()) or looks[-3:] == [True] * 3)

    def burst(self, *keys):
        """All at once, as over a slow link."""
        for key in keys:
            name = {" ": "space", "/": "slash"}.get(key, key)
            event = events.Key(name, key if len(key) == 1 else None)
            event.set_sender(self.app)
            self.app.post_message(event)

    async def press(self, *keys):
        self.burst(*keys)
        await self.settle()

    async def choose(self, key, typed):
        await self.press(key)
        await self.press(*typed, "enter")

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.strips)

    def styled(self, test):
        return [s.text for strip in self.strips for s in strip if s.style and test(s.style)]

    @property
    def highlighted(self):
        return set(self.styled(lambda style: style.bgcolor and style.bgcolor.number == 221))

    @property
    def titles(self):
        return [entry.session.title for entry in self.finder.listing.entries]


@asynccontextmanager
async def browsing(text="", size=(80, 24), settled=True):
    async with Browser(caller(), text, {}).run_test(size=size) as pilot:
        user = User(pilot)
        if settled:
            await user.settle()
        yield user


@pytest.fixture(autouse=True)
def programs(home, monkeypatch):
    """Stand-ins come first on PATH, so that no test reaches the real clipboard."""
    for name in ("TMUX", "DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("recall.tui.session_screen._MESSAGE_SECONDS", 600)  # for slow machines
    for name in ("pbcopy", "tmux"):
        home.write(f"bin/{name}", f'#!/bin/sh\ncat > "$HOME/{name}.got"\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{home.path / 'bin'}:{os.environ['PATH']}")


@pytest.fixture
def examples(home):
    shutil.copytree(REPOSITORY / "examples/home", home.path, dirs_exist_ok=True)
    home.run("index")


@pytest.fixture
def resumable(home):
    """The examples, in a project that exists."""
    shutil.copytree(REPOSITORY / "examples/home", home.path, dirs_exist_ok=True)
    for path in home.path.glob(".claude/projects/*/*.jsonl"):
        path.write_text(path.read_text().replace("/home/dev/acme-api", str(home.path)))
    home.run("index")


@piloted
async def test_opens_on_recent_sessions_with_every_key_in_sight(home, examples):
    async with browsing() as user:
        assert user.titles == [row["title"] for row in home.results("sessions")]
        for hint in ("read", "resume", "copy", "related", "project", "source", "time", "quit"):
            assert hint in "".join(user.screen.splitlines()[-2:])
        await user.press("down", "ctrl+n", "ctrl+k")
        assert user.finder.conversation.document.session.title == user.titles[1]
        await user.pilot.click(user.finder.rows, offset=(5, 3))
        await user.settle()
        assert user.finder.conversation.document.session.title == user.titles[3]


@piloted
async def test_previews_the_match_with_markdown_folded_tools_and_diffs(examples):
    async with browsing(size=(160, 40)) as user:
        await user.press(*"import cyc")
        assert user.finder.selected.session.id == CYCLE
        assert {"import", "cycle"} <= user.highlighted
        assert "41 tests" in user.styled(lambda style: style.bold)
        assert "```" not in user.screen
        assert "▸ Bash pytest -q" in user.screen
        assert "-from app.server " in user.styled(lambda s: s.color and s.color.number == 1)
        assert "+from app.config " in user.styled(lambda s: s.color and s.color.number == 2)
        colours = [c for row in user.strips for s in row for c in (s.style.color, s.style.bgcolor)]
        assert all(c.is_default or c.number in (*range(17), 221) for c in colours if c)


@piloted
async def test_every_start_of_a_word_finds_it(home):
    from recall.tui.listing import ListQuery, fetch

    words = ["configuration", "running", "retries", "deployment", "retry_counter", "größenwahn"]
    home.claude().user("padding " * 60 + " ".join(words))
    home.run("index")
    for word in words:
        for length in range(9 if "_" in word else 3, len(word) + 1):
            found = fetch(Recall(), ListQuery(word[:length], {}), 5)
            assert len(found.entries) == 1, word[:length]
            assert found.terms.marks(found.entries[0].detail), word[:length]
    assert fetch(Recall(), ListQuery("con ", {}), 5).entries == []
    assert fetch(Recall(), ListQuery("deploymnet", {}), 5).notice == "also searched for: deployment"


@piloted
async def test_keys_faster_than_the_search_act_on_its_results(examples):
    async with browsing() as user:
        await user.press(*"junk", "ctrl+w", *"cyx", "backspace", *"cle", "enter")
        assert user.finder.box.value == "cycle"
        assert user.app.screen.document.session.id == CYCLE


@piloted
async def test_hits_by_meaning_join_below_the_selection(home, model):
    home.claude().user("Pages take ages to render in the browser; latency is terrible.")
    home.claude().user("Print the website address on the invoice.")
    home.claude().user("The cake cools slowly.")
    home.run("index", "--wait")
    async with browsing() as user:
        held, join = [], user.finder._joined
        user.finder._joined = held.append
        await user.press(*"website loads slowly", "down")
        by_words = user.titles
        assert len(by_words) == 2
        join(held[-1])
        assert user.titles[:2] == by_words
        assert user.titles[2].startswith("Pages take ages")
        assert user.finder.rows.cursor == 1


@piloted
async def test_reader_steps_between_matches_folds_and_finds(home):
    talk = home.claude().user("a walrus at the start")
    talk.tool("Bash", {"command": "make"}, "noise\n" * 80 + "a walrus in a log\n")
    talk.assistant("a walrus above\n\n" + "filler\n\n" * 40 + "a walrus below, and a narwhal")
    home.run("index")
    async with browsing("walrus") as user:
        await user.press("enter")
        await user.press("g")
        assert "match 1/3" in user.screen and "in a log" not in user.screen
        for expected in ("in a log", "walrus above", "walrus below", "at the start"):
            await user.press("n")
            assert expected in user.screen and user.highlighted == {"walrus"}
        await user.press("N")
        assert "walrus below" in user.screen
        await user.press("g", "tab", "tab", "enter")
        assert "▾ result" in user.screen
        await user.press("enter")
        assert "▸ result (81 lines)" in user.screen
        await user.press("t")
        assert "▾ result" in user.screen
        await user.press("/")
        await user.press(*"narw", "enter")
        assert user.highlighted == {"narwhal"}
        await user.press("q")
        assert user.app.screen is user.finder and user.finder.box.value == "walrus"


@piloted
async def test_a_long_session_is_laid_out_only_where_it_is_seen(home):
    talk = home.claude()
    talk.append(b"".join(talk.line("user", f"step number{n}x") for n in range(10_000)))
    home.run("index")
    async with browsing("number5000x") as user:
        await user.press("enter")
        assert "number5000x" in user.highlighted
        await user.press("G")
        assert "number9999x" in user.screen
        await user.press("g", " ")
        await user.pilot.resize_terminal(20, 6)
        await user.pilot.resize_terminal(100, 30)
        await user.settle()
        assert "number9x" in user.screen
        assert len(user.app.screen.document._events) < 300


@piloted
async def test_the_list_grows_as_the_cursor_nears_its_end(home):
    for number in range(70):
        home.claude().user(f"chore {number}")
    home.run("index")
    for text in ("", "chore"):
        async with browsing(text) as user:
            for _ in range(3):
                await user.press(*["pagedown"] * 8)
            assert len(set(user.titles)) == 70 and user.finder.rows.cursor == 69


@piloted
async def test_copies_the_message_id_handoff_and_command(home, resumable, monkeypatch):
    async with browsing("comes from the logging middleware") as user:
        await user.choose("ctrl+y", "")
        assert user.app.clipboard.startswith("The import cycle comes from")
        await user.choose("ctrl+y", "handoff")
        assert user.app.clipboard + "\n" == home.run("last", "--session", CYCLE).stdout
        await user.choose("ctrl+y", "id")
        assert user.app.clipboard == (home.path / "pbcopy.got").read_text() == CYCLE
        monkeypatch.setenv("SSH_CONNECTION", "far away")
        monkeypatch.setenv("TMUX", "inside")
        await user.choose("ctrl+y", "command")
        assert user.app.clipboard + "\n" == home.run("resume", CYCLE, "--print").stdout
        assert (home.path / "tmux.got").read_text() == user.app.clipboard
        assert (home.path / "pbcopy.got").read_text() == CYCLE


@piloted
async def test_related_sessions_and_the_way_back(home):
    home.claude().user("tune the quokka scheduler first")
    home.claude().user("the quokka scheduler starves")
    home.claude().user("paint a fence")
    home.run("index")
    async with browsing("starves") as user:
        await user.press("ctrl+l")
        assert user.titles == ["tune the quokka scheduler first"]
        await user.press("escape")
        assert user.titles == ["the quokka scheduler starves"]
        await user.press("enter")
        await user.press("ctrl+l")
        assert "related to" in user.screen


@piloted
async def test_narrows_by_project_source_and_time(home, examples):
    home.claude(start=(datetime.now(UTC) - timedelta(days=2)).isoformat()).user("this week")

    def listed(*options):
        return [row["title"] for row in home.results("sessions", *options)]

    everything = listed()
    async with browsing() as user:
        await user.choose("ctrl+r", "storef")
        assert user.titles == listed("--repo", "storefront") != everything
        assert "[storefront]" in user.screen
        await user.choose("ctrl+r", "")
        await user.choose("ctrl+s", "codex")
        assert user.titles == listed("--source", "codex") != everything
        await user.choose("ctrl+s", "")
        await user.choose("ctrl+t", "7 d")
        assert user.titles == ["this week"]
        await user.choose("ctrl+t", "soonish")
        await user.until(lambda: "cannot read the time" in user.screen)
        assert user.titles == ["this week"]
        await user.choose("ctrl+t", "2026-03-02..2026-03-02")
        assert user.titles == listed("--date", "2026-03-02") != []


@piloted
async def test_shows_indexing_instead_of_waiting_for_it(home):
    home.claude().user("stored before")
    home.run("index")
    home.claude(start="2026-04-01T10:00:00Z").user("written since")
    held = locks.hold(caller(), "index")
    held.__enter__()
    async with browsing(settled=False) as user:
        await user.until(lambda: "indexing… 1 session" in user.screen)
        assert user.titles == ["stored before"]
        held.__exit__(None, None, None)
        await user.settle()
        assert user.titles == ["written since", "stored before"]
        assert "indexing" not in user.screen


@piloted
async def test_without_history_it_says_where_it_looked():
    async with browsing() as user:
        await user.press("down", "enter", "ctrl+o", "ctrl+y", "ctrl+l", "shift+down", *'a"*|(')
        assert "no history found" in user.screen


@piloted
async def test_transcript_text_stays_text(home):
    text = "[bold]x[/] [@click=app.quit]y[/] List<T> \x1b[2J\x1b]0;title\x07\u202e &#x202e; end"
    talk = home.claude(project="/tmp/[red]p\x1b[31m").user(text)
    talk.assistant(f"{text}\n\n<div>\nkept\n</div>\n\n[a](http://x/%1b) <http://x/%1b%07>")
    talk.tool("[b]\x1b[1m", {"input": text}, text)
    home.run("index")
    async with browsing(size=(100, 40)) as user:
        await user.press("ctrl+r")
        assert "[red]p" in user.screen
        await user.press("escape")
        await user.press("enter")
        await user.press("t")
        assert user.screen.count("[bold]x[/] [@click=app.quit]y[/] List<T>") >= 4
        assert "<div>" in user.screen and "(http://x/%1b)" in user.screen
        assert user.screen == sanitise(user.screen)
        assert not user.styled(lambda style: style.link)


@piloted
async def test_a_paste_of_several_lines_is_one_query(examples):
    async with browsing() as user:
        user.app.post_message(events.Paste("\nimport\r\n\x1b[31mcycle\n"))
        await user.settle()
        assert user.finder.box.value == "import cycle"


@piloted
async def test_a_refusal_to_resume_leaves_the_browser_open(resumable):
    async with browsing("cycle") as user:
        await user.press("ctrl+o")
        await user.until(lambda: "is not on PATH" in " ".join(user.screen.split()))
        assert user.app.is_running


PIECES = [
    "\n",
    "\n\n",
    " ",
    "\t",
    "```",
    "- ",
    "> ",
    "|",
    "#",
    "*",
    "界",
    "é",
    "ab",
    "\x1b[1m",
    "\r",
]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


@given(texts, st.integers(2, 30))
def test_wrapping_and_highlighting_lose_nothing(text, width):
    rows = lines.wrapped(text, width)
    assert "".join(row.text for row in rows) == sanitise(text).expandtabs(4).replace("\n", "")
    for row in rows:
        assert cell_len(row.text) <= width
        assert lines.highlighted(row, Terms("ab*", ("ab", "界"))).text == row.text


@given(texts, st.integers(12, 30))
def test_markdown_fits_and_is_inert(text, width):
    for row in render_markdown(text, width):
        assert cell_len(row.text) <= width and row.text == sanitise(row.text)


@contextmanager
def on_a_terminal(*words):
    """Gives the process, and a function that types and then waits for some output."""
    near, far = os.openpty()
    fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    environment = {**os.environ, "TERM": "xterm-256color"}
    process = subprocess.Popen([RECALL, *words], stdin=far, stdout=far, stderr=far, env=environment)

    def exchange(typed, awaited):
        os.write(near, typed)
        output = bytearray()

        def arrived():
            while select.select([near], [], [], 0)[0]:
                output.extend(os.read(near, 1 << 16))
            return re.search(awaited, bytes(output), re.DOTALL)

        return wait_until(arrived)

    try:
        yield process, exchange, far
    finally:
        process.kill()
        process.wait()
        os.close(near)
        os.close(far)


def test_bare_recall_copies_through_the_terminal_and_becomes_the_agent(home):
    (project := home.path / "project").mkdir()
    talk = home.claude(project=project).user("mend the gutter")
    home.write("bin/claude", '#!/bin/sh\necho "agent $* in $PWD."\n').chmod(0o755)
    with on_a_terminal() as (process, exchange, terminal):
        exchange(b"", rb"mend the gutter")
        exchange(b"\x19", rb"handoff")
        copied = exchange(b"id\r", rb"\x1b\]52;c;([^\a]*)\a")
        assert base64.b64decode(copied[1]).decode() == talk.id
        started = exchange(b"\x0f", rb"\x1b\[\?1049l.*agent (.*) in (.*)\.\r")
        assert started.groups() == (f"--resume {talk.name}".encode(), bytes(project))
        assert process.wait(30) == 0
        assert termios.tcgetattr(terminal)[3] & termios.ECHO


@pytest.mark.parametrize("key", [b"\x1b", b"\x03"])
def test_escape_and_ctrl_c_leave(examples, key):
    with on_a_terminal("browse", "cycle") as (process, exchange, _):
        exchange(b"", rb"found")
        exchange(key, rb"\x1b\[\?1049l")
        assert process.wait(30) == 0


def test_bad_starts_are_ordinary_errors(home, examples):
    assert "needs a terminal" in home.run("browse", status=2).stderr
    with on_a_terminal("browse", "--source", "nope") as (process, exchange, _):
        exchange(b"", rb"^recall: there is no source 'nope'")
        assert process.wait(30) == 2


def test_no_other_command_imports_textual():
    script = (
        "import sys; from recall.cli import routing\n"
        "for name in ('browse', 'search', 'show', 'resume'): routing.load(name)\n"
        "print('textual' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
