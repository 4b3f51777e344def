"""Every test runs in a scratch home, without the variables that lead to real agents' folders."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.home import Home
from support.in_process import background_process, caller

from recall import locks
from recall.embedding import download, models

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_AGENT_PREFIXES = (
    "CLAUDE", "ANTHROPIC", "CODEX", "XDG_", "RECALL_", "OPENCODE", "PI_", "GEMINI", "GOOSE",
    "CURSOR", "COPILOT", "OPENAI",
)  # fmt: skip
_UNSET = ("NO_COLOR", "PYTHONDONTWRITEBYTECODE", "CI")  # ONNX Runtime is quiet under CI
_AGENT_COMMANDS = ("claude", "codex", "opencode", "pi", "gemini", "cursor-agent")


@pytest.fixture(scope="session")
def path_without_agents(tmp_path_factory):
    """PATH with each folder that holds an agent replaced by a copy that lacks it."""
    folders = []
    for folder in map(Path, os.environ["PATH"].split(os.pathsep)):
        if any((folder / name).exists() for name in _AGENT_COMMANDS):
            copy = tmp_path_factory.mktemp("bin")
            for program in folder.iterdir():
                if program.name not in _AGENT_COMMANDS:
                    (copy / program.name).symlink_to(program)
            folder = copy
        folders.append(str(folder))
    return os.pathsep.join(folders)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, path_without_agents):
    folder = tmp_path / "home"
    folder.mkdir()
    for name in list(os.environ):
        if name.startswith((*_AGENT_PREFIXES, "ORT_")) or name in _UNSET:
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", path_without_agents)
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("RECALL_BACKGROUND", "0")
    monkeypatch.chdir(folder)
    yield Home(folder)
    if process := background_process():
        os.kill(process, signal.SIGKILL)


@pytest.fixture
def model(home, pytestconfig, monkeypatch):
    """The real default model, in place in the scratch store. It is downloaded once a checkout."""
    kept = pytestconfig.cache.mkdir("model")
    with monkeypatch.context() as patch:
        patch.setenv("RECALL_HOME", str(kept))
        with locks.hold(caller(), "download"):
            cached = models.named(caller(), "")
            if not cached.is_fetched:
                download.fetch(cached.name, cached.folder)
    (home.data / "models").mkdir(parents=True, mode=0o700)
    return Path(shutil.copytree(cached.folder, models.named(caller(), "").folder))
