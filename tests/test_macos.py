"""What differs on macOS, recreated on any system."""

import os
import runpy
import subprocess
import sys

from support.home import REPOSITORY, wait_until
from support.in_process import background_process, open_store, stored_events
from support.other_versions import other_recall

from recall import atomic, background_client

# Only recall's own module is told that this is macOS.
DARWIN = "__import__('types').SimpleNamespace(**vars(old) | {'platform': 'darwin'})"


def test_a_deep_store_is_reached_without_proc_and_only_by_its_owner(home, monkeypatch):
    store = home.path / ("deep" * 40)
    monkeypatch.setenv("RECALL_HOME", str(store))
    monkeypatch.delenv("RECALL_BACKGROUND")
    addresses = []

    class Socket(background_client._socket.socket):
        def connect(self, address):
            assert not address.startswith("/proc") and len(address) < 104
            addresses.append(address)
            super().connect(address)

    monkeypatch.setattr(background_client._socket, "socket", Socket)
    home.run("watch", "on", status=None)
    wait_until(background_process)
    assert addresses and not any(map(os.path.lexists, addresses))
    for path in (store, store / background_client.SOCKET_NAME):
        assert path.stat().st_mode & 0o077 == 0


def test_watching_needs_no_events_and_only_the_embedding_threads_give_way(home, model):
    lowered = home.write("lowered", "")
    home.claude().user("before")
    script = f"""
import ctypes, sys, threading, types
from recall.background import jobs, server
from recall.embedding import encoder
sys.modules["watchfiles"] = None
jobs.sys = types.SimpleNamespace(platform="darwin")
low, encode = threading.local(), encoder.OnnxEncoder.encode
def lower(quality, offset):
    low.quality = quality
def noting(*arguments, **options):
    with open({str(lowered)!r}, "a") as file:
        print(getattr(low, "quality", None), jobs.os.nice(0), file=file)
    return encode(*arguments, **options)
ctypes.CDLL = lambda _: types.SimpleNamespace(pthread_set_qos_class_self_np=lower)
encoder.OnnxEncoder.encode = noting
server.serve_in_foreground(server.Caller.of_process())
"""
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            wait_until(lowered.read_text)
            home.write(".claude/projects/-new/other.jsonl", home.claude().line("user", "after"))
            wait_until(lambda: stored_events() == 2)
        finally:
            process.kill()
    assert lowered.read_text().splitlines()[0] == f"17 {os.nice(0)}"


def test_a_worker_is_stopped_where_the_kernel_limits_no_memory(home):
    home.write("big.txt", "x")
    home.write(
        ".recall/plugins/big.lua",
        """return { id = "big", kind = "file", roots = { "~" }, glob = "big.txt",
          file = function() local text = ("x"):rep(300 << 20) while text do end end }""",
    )
    unit = 1 if sys.platform == "darwin" else 1024  # of the peak that this system reports
    patches = {
        "recall.worker.main.sys": DARWIN,
        "recall.worker.main._MAX_PROCESS_BYTES": f"(250 << 20) // {unit}",
    }
    session = home.claude().user("wombat")
    with other_recall(home, patches):
        assert "big.txt (big): the plugin ran out of memory" in home.run("index", status=1).stderr
    assert [hit["session"] for hit in home.search("wombat")] == [session.id]


def test_what_is_written_is_flushed_from_the_drives_cache(home, monkeypatch):
    with open_store() as store:
        for db in (store.history, store.search):
            assert (db.pragma("fullfsync"), db.pragma("checkpoint_fullfsync")) == (1, 1)
    path, calls = home.path / "file", []
    monkeypatch.setattr(atomic.fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(atomic.fcntl, "fcntl", lambda _, what: calls.append((what, path.exists())))
    atomic.write(str(path), b"text")
    assert calls == [(51, False)]


def test_the_launcher_checks_a_framework_python_by_a_file(home):
    library = home.write("contents/Python.framework/Versions/3.11/Python", "")
    find = runpy.run_path(str(REPOSITORY / "packaging/assemble.py"))["python_library"]
    contents = home.path / "contents"
    (contents / "Python").symlink_to(library)

    class FolderFirst:
        def glob(self, pattern):
            return sorted(contents.glob(pattern), reverse=True)

    assert find(FolderFirst()) == contents / "Python"
