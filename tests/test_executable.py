"""dist/recall, which packaging/build.sh makes. It runs with no Python on PATH."""

import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import sys

import pytest
import support.home
import support.mcp_client
from support.home import REPOSITORY, wait_until
from support.in_process import background_process, background_state
from support.mcp_client import Wire
from support.scripted_model import ScriptedModel, insight

from recall import __version__
from recall.activity.languages import _LANGUAGES
from recall.cli.commands import COMMANDS

pytestmark = pytest.mark.slow
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

BUILT = REPOSITORY / "dist/recall"
VERSION = f"recall {__version__}\n"


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def launcher(home, monkeypatch, shared_cache):
    """The executable, in the place of the command that the other tests run."""
    assert BUILT.exists(), "run packaging/build.sh first"
    path = home.path / "my tools/recall"
    path.parent.mkdir()
    path.symlink_to(BUILT)
    for module in (support.home, support.mcp_client):
        monkeypatch.setattr(module, "RECALL", str(path))
    monkeypatch.setenv("PATH", str(path.parent))
    monkeypatch.setenv("RECALL_CACHE", str(shared_cache))
    shutil.copytree(REPOSITORY / "examples/home", home.path, dirs_exist_ok=True)
    return path


@pytest.fixture
def cache(home, monkeypatch):
    """An empty one."""
    folder = home.path / "my cache"
    monkeypatch.setenv("RECALL_CACHE", str(folder))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def other_build(path, cache):
    """Puts at `path` the launcher of another, unpacked build. Returns that build's folder."""
    [old] = cache.iterdir()
    new = old.with_name(f"{old.name}-next")
    script = BUILT.read_bytes().partition(b"\x1f\x8b")[0]
    original = path.with_name("original")
    original.write_bytes(script.replace(old.name.encode(), new.name.encode()))
    original.chmod(0o755)
    # Outside the cache until it is whole, since a starting process would remove it.
    draft = shutil.copytree(old, cache.with_name("draft"), symlinks=True, copy_function=os.link)
    (draft / "launcher").unlink()
    (draft / "launcher").write_text(str(original))
    draft.rename(new)
    os.replace(shutil.copy(original, draft), path)
    return new


def without_network():
    if sys.platform == "linux" and (unshare := shutil.which("unshare", path=os.defpath)):
        command = [unshare, "--map-root-user", "--net"]
        if subprocess.run([*command, "/bin/sh", "-c", ":"], capture_output=True).returncode == 0:
            return command
    return []  # a container or system that cannot take the network away


def test_it_needs_no_environment_python_or_network(home, launcher):
    home.write("Obsidian/Bread.md", "Feed the sourdough starter twice a day.")
    bare = {"HOME": str(home.path), "PATH": str(launcher.parent), "RECALL_BACKGROUND": "0"}

    def run(*words, input=""):
        command = [*without_network(), "recall", *words]
        done = subprocess.run(command, env=bare, input=input, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "Read 5 files" in run("index", "--wait")
    found = json.loads(run("--json", "--mode", "semantic", "modules that depend on each other"))
    assert "import" in found["results"][0]["title"].lower()
    run("plugin", "install", "obsidian")
    assert "obsidian:" in run("sourdough")
    assert "acme-api" in run("last", "--repo", "acme-api")
    call = {"name": "recall_search", "arguments": {"query": "import cycle"}}
    server = [*without_network(), "recall", "mcp"]
    with subprocess.Popen(server, env=bare, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as mcp:
        for number, (method, params) in enumerate(
            [("initialize", {"protocolVersion": "2025-06-18"}), ("tools/call", call)]
        ):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            mcp.stdin.write(json.dumps(request).encode() + b"\n")
            mcp.stdin.flush()
            reply = json.loads(mcp.stdout.readline())
    assert "claude:" in reply["result"]["content"][0]["text"]
    assert len(os.listdir(home.path / ".cache/recall")) == 1
    shutil.rmtree(home.path / ".cache")


def test_every_command_loads(home):
    script = home.run("completion", "bash").stdout  # it imports them all
    assert [name for name in COMMANDS if f" {name}:" not in script] == []
    for words in (["status"], ["errors"], ["timeline"], ["export", "--to", "backup"]):
        home.run(*words)
    home.run("import", "--from", "backup")
    home.run("plugin", "new", "mine")


def test_every_module_and_licence_is_inside(home, shared_cache):
    home.run("--version")
    [folder] = shared_cache.iterdir()
    modules = (path.relative_to(REPOSITORY) for path in (REPOSITORY / "recall").rglob("*.py"))
    missing = [name for name in modules if not (folder / f"_internal/{name}c").exists()]
    assert [path.name for path in missing] == ["__main__.py"]
    licensed = {path.name.lower() for path in (folder / "licences").iterdir()}
    assert licensed >= {"recall", "python", "apsw", "lupa", "sqlite-vec", "onnxruntime", "model"}


def test_every_grammar_finds_a_symbol(home):
    session = home.claude()
    sources = {
        "py": "def N(): pass", "js": "function N() {}", "ts": "function N() {}",
        "rs": "fn N() {}", "java": "class N {}", "c": "int N() {}", "cpp": "int N() {}",
        "cs": "class N {}", "rb": "def N\nend", "php": "<?php function N() {}", "kt": "fun N() {}",
        "swift": "func N() {}", "lua": "function N() end", "sh": "N() { :; }", "go": "func N() {}",
    }  # fmt: skip
    assert len(sources) >= len({language.package for language in _LANGUAGES.values()})
    for ending, source in sources.items():
        content = source.replace("N", f"probe_{ending}") + "\n"
        session.tool("Write", {"file_path": f"/home/dev/a.{ending}", "content": content})
    found = home.results("symbols", "--search", "probe_*")
    assert {symbol["name"] for symbol in found} == {f"probe_{ending}" for ending in sources}


def test_the_browser_shows_markdown_and_code(home, launcher):
    home.claude().user("zeppelin").assistant("**Renew** it:\n```python\nlease_seconds = 30\n```")
    outer, inner = pty.openpty()
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": "160", "LINES": "50"}
    streams = {"stdin": inner, "stdout": inner, "stderr": inner}
    browser = subprocess.Popen([launcher, "browse", "zeppelin"], env=environment, **streams)
    screen = bytearray()

    def read():
        while select.select([outer], [], [], 0)[0]:
            screen.extend(os.read(outer, 1 << 16))
        return screen

    try:
        wait_until(lambda: b"lease_seconds" in read(), 60)
        os.write(outer, b"\x03")
        wait_until(lambda: read() and browser.poll() is not None)
        assert browser.returncode == 0 and b"Traceback" not in screen
    finally:
        browser.kill()
        os.close(inner)
        os.close(outer)


def test_an_insight_is_written_and_found(home):
    home.claude("aaaa0001").user("why does it stall?").assistant("The lease ran out.")
    words = ("--backfill", "--yes", "--session", "claude:aaaa0001")
    [change] = ScriptedModel(home).run(insight("Zeppelin", "claude:aaaa0001#0"), words=words)
    assert [hit["session"] for hit in home.search("zeppelin")] == [change["id"]]


def test_a_model_that_is_not_inside_is_downloaded(home, cache):
    home.run("--version")
    shutil.rmtree(next(cache.glob("*/_internal/recall/bundled/model")))
    home.run("index", "--wait")
    assert list(home.data.glob("models/*/tokenizer.json"))


def test_agents_are_given_the_launcher_and_their_hook_stores(home, launcher):
    home.run("setup", "claude", "--yes")
    server = json.loads((home.path / ".claude.json").read_text())["mcpServers"]["recall"]
    assert (server["command"], server["args"]) == (str(launcher), ["mcp"])
    hooks = json.loads((home.path / ".claude/settings.json").read_text())["hooks"]
    command = hooks["SessionEnd"][0]["hooks"][0]["command"].replace("BACKGROUND=0", "BACKGROUND=1")
    session = home.claude().user("the zeppelin queue stalls")
    event = {"hook_event_name": "SessionEnd", "transcript_path": str(session.path)}
    subprocess.run(command, shell=True, input=json.dumps(event).encode(), check=True)
    wait_until(background_state, 60)  # the last thing that the hook sets going
    session.path.unlink()
    assert [hit["session"] for hit in home.search("zeppelin")] == [session.id]


# macOS itself takes the library path away from /bin/sh, and so from the launcher.
@pytest.mark.parametrize(
    "own",
    [{"VIRTUAL_ENV": "/opt/venv"}, pytest.param({"LD_LIBRARY_PATH": "/opt/lib"}, marks=linux_only)],
)
def test_an_external_program_gets_the_users_own_environment(home, launcher, own):
    home.write(launcher.with_name("claude"), "#!/bin/sh\n/usr/bin/env\n").chmod(0o755)
    session = home.claude(project=home.path).user("hello")
    given = own | {name: os.environ[name] for name in ("HOME", "PATH", "RECALL_CACHE")}
    given |= {"LANG": "C.UTF-8", "RECALL_BACKGROUND": "0"}
    lines = home.run("resume", session.id, env=given).stdout.splitlines()
    seen = dict(
        line.split("=", 1) for line in lines if not re.match("((OLD)?PWD|SHLVL|_|__CF\\w+)=", line)
    )
    assert seen == given


def test_first_runs_may_race(launcher, cache):
    racers = [subprocess.Popen([launcher, "--version"], stdout=subprocess.PIPE) for _ in range(4)]
    assert [racer.communicate()[0].decode() for racer in racers] == [VERSION] * 4
    assert len(os.listdir(cache)) == 1


def test_a_kill_while_unpacking_is_cleared_up(home, launcher, cache):
    with subprocess.Popen([launcher, "--version"], start_new_session=True) as killed:
        wait_until(lambda: list(cache.glob(".recall-draft.*/*/*")))
        os.killpg(killed.pid, signal.SIGKILL)
    [draft] = cache.iterdir()
    assert home.run("--version").stdout == VERSION
    assert draft.exists()  # for all that recall knows, it is still being written
    os.utime(draft, (0, 0))
    home.run("--version")
    assert not draft.exists()


def test_a_cut_file_says_so_and_leaves_nothing(home, launcher, cache):
    launcher.unlink()
    home.write(launcher, BUILT.read_bytes()[:1_000_000]).chmod(0o755)
    assert "this file is damaged" in home.run("--version", status=1).stderr
    assert os.listdir(cache) == []


def test_the_cache_may_be_cleared_even_under_an_mcp_server(home, cache):
    with Wire() as wire:
        shutil.rmtree(cache.rename(cache.with_name("bin")))
        wait_until(lambda: "claude:" in wire.call("recall_search", query="import cycle"), 60)
    next(cache.glob("*/recall")).unlink()
    assert home.run("--version").stdout == VERSION


def test_an_upgrade_removes_the_old_build_once_its_server_has_gone(home, launcher, cache):
    with Wire() as wire:
        new = other_build(launcher, cache)
        home.run("--version")
        assert len(os.listdir(cache)) == 2
        session = home.claude("5eed0001").user("the zeppelin queue stalls")
        wait_until(lambda: session.id in wire.call("recall_search", query="zeppelin"), 60)
    wait_until(lambda: home.run("--version") and list(cache.iterdir()) == [new])


def test_two_installed_builds_leave_each_other_alone(home, launcher, cache):
    home.run("--version")
    other_build(second := launcher.with_name("second"), cache)
    stranger = home.write(cache / "recall-notes/today.txt", "keep")
    subprocess.run([second, "--version"], check=True)
    assert len(os.listdir(cache)) == 3
    home.run("--version")
    assert len(os.listdir(cache)) == 3 and stranger.exists()


def test_the_watcher_passes_to_the_new_build(home, launcher, cache, monkeypatch):
    monkeypatch.delenv("RECALL_BACKGROUND")
    home.run("watch", "on", status=None)
    old = wait_until(background_process, 60)
    new = other_build(launcher, cache)
    wait_until(lambda: background_process() not in (old, None), 60)
    wait_until(lambda: home.run("--version") and list(cache.iterdir()) == [new])


@linux_only
def test_a_warm_start_forks_nothing(home, launcher, tmp_path):
    if not (strace := shutil.which("strace", path=os.defpath)):
        pytest.skip("needs strace")
    home.run("--version")
    trace = tmp_path / "trace"
    subprocess.run([strace, "-e", "trace=process", "-o", trace, launcher, "--version"], check=True)
    assert set(re.findall(r"^(\w+)\(", trace.read_text(), re.M)) == {"execve", "exit_group"}
