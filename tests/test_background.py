import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support.home import RECALL, REPOSITORY, wait_until
from support.in_process import (
    background_process,
    background_state,
    caller,
    open_store,
    stored_events,
)
from support.mcp_client import Wire

from recall import Recall, background_client, locks
from recall.embedding import models
from recall.errors import BusyError
from recall.store.index import vectors

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
QUICK_SERVER = (
    "from recall.background import server\n"
    "server.CHECK_SECONDS, server.IDLE_SECONDS = 0.05, {}\n"
    "server.serve(server.Caller.of_process())"
)
# Appends a line just before the watch is set up, so that it raises no event.
WATCHER_WITH_A_GAP = """
import sys, watchfiles
from recall.background import server
def watch(*folders, real=watchfiles.watch, **options):
    watchfiles.watch = real
    with open(sys.argv[1], "a") as file:
        file.write(sys.argv[2])
    return real(*folders, **options)
watchfiles.watch = watch
server.Jobs.start = lambda self: None
server.serve_in_foreground(server.Caller.of_process())
"""


@pytest.fixture(autouse=True)
def allowed(home, monkeypatch):
    """The background process may run, with a model that cannot load unless a test wants one."""
    monkeypatch.delenv("RECALL_BACKGROUND")
    monkeypatch.setenv("RECALL_MODEL", str(home.write("broken/model.onnx", "x").parent))


@contextmanager
def started(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(lambda: background_process() == process.pid)
            yield process
        finally:
            process.kill()


def lock_is_free():
    try:
        with locks.hold(caller(), "background", wait=0):
            return True
    except BusyError:
        return False


def test_watching_looks_again_while_other_files_keep_changing(home):
    talk = home.claude().user("before the watch")
    with started(sys.executable, "-c", WATCHER_WITH_A_GAP, talk.path, talk.line("user", "gap")):
        wait_until(lambda: home.write("noise.txt", "x") and stored_events() == 2, seconds=20)


def test_watching_stores_new_messages_files_and_folders(home):
    assert "Watching is on" in home.run("watch", "on").stdout
    talk = home.claude().user("the agent's folder is new")
    wait_until(lambda: stored_events() == 1)
    talk.assistant("an appended line")
    wait_until(lambda: stored_events() == 2)
    home.write(".claude/projects/-new/other.jsonl", home.claude().line("user", "a new folder"))
    wait_until(lambda: stored_events() == 3)
    shutil.rmtree(home.path / ".claude")
    talk = home.claude().user("the folders are made again")
    wait_until(lambda: stored_events() == 4)
    talk.assistant("and still watched")
    wait_until(lambda: stored_events() == 5)

    process = home.json("watch", "status")["process"]
    assert f"process {process}, watching" in home.run("doctor", status=None).stdout
    assert "Watching is off" in home.run("watch", "off").stdout
    assert not background_state().is_watching


def test_a_crash_leaves_no_stale_lock_and_the_next_command_resumes_watching(home):
    home.run("watch", "on")
    os.kill(background_process(), signal.SIGKILL)
    wait_until(lock_is_free)
    assert "not running" in home.run("watch", "status").stdout
    home.run("sessions")
    assert wait_until(background_state).is_watching


def test_only_one_runs_and_only_its_user_can_reach_it(home):
    rivals = [subprocess.Popen([RECALL, "_background"]) for _ in range(3)]
    winner = wait_until(background_process)
    assert [rival.wait(30) for rival in rivals if rival.pid != winner] == [0, 0]
    assert stat.S_IMODE((home.data / background_client.SOCKET_NAME).stat().st_mode) & 0o077 == 0
    assert background_client.ask(caller(), "nonsense") is None
    assert background_process() == winner


def test_it_exits_when_idle():
    assert (
        subprocess.run([sys.executable, "-c", QUICK_SERVER.format(0.5)], timeout=30).returncode == 0
    )
    assert lock_is_free()


def test_it_exits_when_its_store_is_deleted(home):
    with started(sys.executable, "-c", QUICK_SERVER.format(600)) as process:
        home.data.rename(home.path / "trash")
        process.wait(30)


def test_it_serves_an_older_recall_and_makes_way_for_a_newer(monkeypatch):
    with started(RECALL, "_background") as process:
        monkeypatch.setattr(background_client, "__version__", "0.0.1")
        assert background_process() == process.pid
        monkeypatch.setattr(background_client, "__version__", "999.0")
        assert background_process() is None
        assert process.wait(30) == 0


def test_it_exits_when_its_program_is_replaced(home):
    for folder in ("recall", "plugins"):
        shutil.copytree(REPOSITORY / folder, home.path / folder)
    with started(sys.executable, "-c", QUICK_SERVER.format(600)) as process:
        (home.path / "recall/__init__.py").touch()
        process.wait(30)


def test_serve_takes_over_watches_and_stops_cleanly(home, monkeypatch):
    monkeypatch.setenv("RECALL_HOME", "relative")
    with started(RECALL, "_background") as earlier, started(RECALL, "serve") as process:
        assert earlier.wait(30) == 0
        assert "already running" in home.run("serve", status=1).stderr
        home.claude().user("hello")
        wait_until(stored_events)
        process.terminate()
        assert process.wait(30) == 0
    assert not (home.path / "relative" / background_client.SOCKET_NAME).exists()


def test_a_failing_model_is_logged_and_words_still_work(home):
    home.claude().user("the zeppelin queue")
    home.run("index")
    log = home.data / "recall.log"
    wait_until(lambda: log.exists() and "cannot load the model" in log.read_text())
    found = home.run("zeppelin")
    assert "zeppelin" in found.stdout
    assert "cannot load the model" in found.stderr
    assert background_process()


def test_it_can_be_forbidden(home, monkeypatch):
    monkeypatch.setenv("RECALL_BACKGROUND", "0")
    assert "RECALL_BACKGROUND" in home.run("watch", "on", status=1).stderr
    assert home.json("watch") == {"on": False, "watching": False, "process": None}


@linux_only
def test_mcp_servers_share_its_model_and_it_embeds_at_low_priority(home, model, monkeypatch):
    monkeypatch.delenv("RECALL_MODEL")
    home.claude("aaaa1111").user("my automobile will not start")
    home.claude("bbbb2222").user("a recipe for lentil soup")
    home.run("index")
    process = wait_until(background_process)

    def is_embedded():
        with open_store() as store:
            return vectors.is_complete(store, models.configured(caller()).identity)

    wait_until(is_embedded)
    threads = map(int, os.listdir(f"/proc/{process}/task"))
    assert max(os.getpriority(os.PRIO_PROCESS, thread) for thread in threads) >= 15

    os.kill(process, signal.SIGKILL)
    with Wire() as one, Wire() as other:
        for wire in (one, other):
            assert "aaaa1111" in wire.call("recall_search", query="broken car", limit=1)
            assert "onnxruntime" not in Path(f"/proc/{wire.process.pid}/maps").read_text()
    assert "onnxruntime" in Path(f"/proc/{background_process()}/maps").read_text()


def test_no_query_changes_the_stores_model(home, model, monkeypatch):
    monkeypatch.delenv("RECALL_MODEL")
    home.claude("aaaa1111").user("my automobile will not start")
    home.run("index", "--wait", env=os.environ | {"RECALL_BACKGROUND": "0"})
    other = shutil.copytree(model, home.path / "other")
    monkeypatch.setenv("RECALL_MODEL", str(other))
    home.claude("bbbb2222").user("a recipe for lentil soup")
    done = home.run("broken car")
    assert "aaaa1111" in done.stdout
    assert f"`RECALL_MODEL={other} recall index --wait`" in done.stderr
    wait_until(lambda: home.json("status")["vectors"] == 2)
    with Wire() as wire:
        assert "bbbb2222" in wire.call("recall_search", query="cooking dinner", limit=1)
    with open_store() as store:
        assert vectors.model_identity(store) == models.DEFAULT_MODEL


@pytest.mark.parametrize("is_queue_full", [False, True])
def test_a_suspended_process_is_waited_for_once(home, model, monkeypatch, is_queue_full):
    monkeypatch.delenv("RECALL_MODEL")
    session = home.claude().user("my automobile will not start")
    home.run("index", "--wait", env=os.environ | {"RECALL_BACKGROUND": "0"})
    waits, ask = [], background_client.ask

    def noting(*request, patience):
        waits.append(patience)
        return ask(*request, patience=patience)

    script = (
        "from recall.background import server\nserver.Jobs.start = lambda _: 0\n" + QUICK_SERVER
    )
    with started(sys.executable, "-c", script.format(600)) as process:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        monkeypatch.chdir(home.data)
        for _ in range(100 * is_queue_full):
            with socket.socket(socket.AF_UNIX) as waiting, suppress(OSError):
                waiting.setblocking(False)
                waiting.connect(background_client.SOCKET_NAME)
        with monkeypatch.context() as patch:
            patch.setattr(background_client, "ask", noting)
            patch.setattr(background_client.processes, "start", None)
            for refresh in ("once", "in child", "in child"):  # a command, then an MCP server
                with Recall(refresh=refresh) as history:
                    assert history.search("broken car")[0].session.id == session.id
        assert 0 < sum(waits) < 1
        process.send_signal(signal.SIGCONT)
        assert wait_until(background_process) == process.pid
        assert not background_client._is_silent(caller())


@linux_only
@pytest.mark.parametrize("quota", ["watches", "instances"])
def test_watching_goes_on_when_the_quota_is_used_up(home, quota):
    # The quota is that of a namespace of its own.
    script = f'echo 0 >/proc/sys/user/max_inotify_{quota} && exec "$@"'
    confined = ["unshare", "--user", "--map-root-user", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*confined, "true"]).returncode:
        pytest.skip("needs user namespaces")
    talk, log = home.claude().user("before"), home.data / "recall.log"
    quiet = "from recall.background import server\nserver.Jobs.start = lambda _: 0\n"
    serve = "server.serve_in_foreground(server.Caller.of_process())"
    with started(*confined, sys.executable, "-c", quiet + serve):
        wait_until(lambda: log.exists() and "polling instead" in log.read_text())
        talk.assistant("after")
        wait_until(lambda: stored_events() == 2)
