"""Fetching models, from a mock of Hugging Face on the loopback interface."""

import hashlib
import os
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.other_versions import other_recall

from recall.embedding.download import _DEFAULT_EXPORT, _DEFAULT_REVISION


class Handler(BaseHTTPRequestHandler):
    def handle(self):
        if self.rfile.peek(1)[:1] == b"\5":  # it is its own SOCKS proxy
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\5\0")
            self.rfile.read(10)
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            self.server.was_proxy = True
        super().handle()

    def do_GET(self):
        hub, token = self.server, self.headers["Authorization"]
        hub.tokens.add(token)
        file = hub.folder / self.path.partition("/resolve/")[2].partition("/")[2]
        status = 200 if file.is_file() else 404
        if token != "Bearer good" and (token or self.path.startswith("/private/")):
            status = 401
        content = file.read_bytes() if status == 200 else b""
        self.send_response(hub.status or status)
        self.send_header("Content-Length", len(content))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", _DEFAULT_REVISION)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(home, model, monkeypatch):
    for name in list(os.environ):
        if name.startswith("HF_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home.claude().user("my automobile will not start")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder = model.rename(home.path / "hub")
        (server.folder / "config.json").write_text("{}")
        server.tokens, server.status, server.was_proxy = set(), None, False
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def assert_embeds(home):
    assert home.json("index", "--wait", "--stats")["vectors"] == 1


@pytest.mark.parametrize("name", ["", "public/model"])
def test_a_public_model_is_fetched_without_the_users_token(home, hub, monkeypatch, name):
    home.write(".cache/huggingface/token", "expired")
    monkeypatch.setenv("RECALL_MODEL", name)
    assert_embeds(home)
    assert hub.tokens == {None}


def test_a_private_model_is_fetched_with_it(home, hub, monkeypatch):
    monkeypatch.setenv("RECALL_MODEL", "private/model")
    home.write(".cache/huggingface/token", "expired")
    assert "401. Check the name, HF_ENDPOINT and any HF_TOKEN" in failure(home)
    home.write(".cache/huggingface/token", "good")
    assert_embeds(home)


def failure(home):
    with other_recall(home, {"time.sleep": "lambda seconds, sleep=old: sleep(seconds / 1000)"}):
        return home.run("index", "--wait", status=1).stderr


def test_a_failure_names_its_cause(home, hub, monkeypatch):
    for hub.status, fix in ((503, "Try again later"), (404, "Check the name")):
        assert f":{hub.server_port} answered {hub.status}. {fix}" in failure(home)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "Connection refused" in failure(home)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "HF_HUB_OFFLINE is set" in failure(home)


@pytest.mark.parametrize(("scheme", "exempt"), [("socks5", "127.0.0.1"), ("socks", "")])
def test_a_socks_proxy_is_used_unless_the_host_is_exempt(home, hub, monkeypatch, scheme, exempt):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{hub.server_port}")
    monkeypatch.setenv("NO_PROXY", exempt)
    assert_embeds(home)
    assert hub.was_proxy == (not exempt)


@pytest.mark.parametrize("name", [_DEFAULT_EXPORT, "public/model"])
def test_offline_a_model_comes_from_hugging_faces_cache(home, hub, monkeypatch, name):
    cached = home.write(f"hf/hub/models--{name.replace('/', '--')}/refs/main", "abc").parents[1]
    shutil.copytree(hub.folder, cached / "snapshots/abc", copy_function=os.symlink)
    for variable, value in (("HF_HOME", "hf"), ("HF_HUB_OFFLINE", "1"), ("RECALL_MODEL", name)):
        monkeypatch.setenv(variable, value)
    assert_embeds(home)
    shutil.rmtree(hub.folder)
    assert home.results("broken car") and not hub.tokens
