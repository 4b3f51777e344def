"""Sources are read again when a version is raised, so a change of output must raise one."""

import hashlib
import os
import re
import shutil
from contextlib import closing

import pytest
from support.agent_databases import connect
from support.home import REPOSITORY, SAMPLES

from recall.sources.manifest import LIBRARY

# The plugin's version, the library's, and a hash of what they make of the sample homes.
RECORDED = {
    "claude": (2, 1, "a30494b5ed63"),
    "codex": (2, 1, "7d85a8badfaa"),
    "cursor": (1, 1, "c204b2c96ed8"),
    "cursor-agent": (1, 1, "92ed778cc736"),
    "gemini": (1, 1, "727da9efaf54"),
    "opencode": (2, 1, "1dbb99ddd40a"),
    "pi": (1, 1, "d1ac7f803442"),
}
PLUGINS = {path.stem: path for path in (REPOSITORY / "plugins").glob("*.lua")}
LIBRARY_FILE = os.path.relpath(LIBRARY, REPOSITORY)
VERSION = r"\bversion = (\d+)"

# An event's digest covers its text and file records. A note's id is a hash of its full path.
OUTPUT = """
SELECT iif(s.kind = 'session', s.native_id, ''), s.kind, s.project, s.title, s.parent, s.relation,
    s.started, s.ended, s.details, e.number, e.digest, e.key, e.call, e.shell, e.branch, e.copied,
    e.time, e.line
FROM events e JOIN sessions s ON s.id = e.session
"""


def version_in(path):
    return int(re.search(VERSION, path.read_text())[1])


def plugin_for(sample):
    return max((name for name in PLUGINS if f"{sample}-".startswith(f"{name}-")), key=len)


def stored(home, query):
    home.run("index")
    with closing(connect(home.data / "history.db")) as db:
        return list(db.execute(query))


def test_every_bundled_plugin_has_a_version_and_every_sample_a_record():
    assert all(map(version_in, PLUGINS.values()))
    assert {plugin_for(sample.name) for sample in SAMPLES.glob("*/")} == set(RECORDED)


@pytest.mark.parametrize("name", RECORDED)
def test_output_changes_only_with_a_version(home, name):
    rows = []
    for sample in (path.name for path in SAMPLES.glob("*/") if plugin_for(path.name) == name):
        for folder in list(home.path.glob("*/")):
            shutil.rmtree(folder)
        home.copy_sample(sample)
        for path in home.path.rglob("*"):
            os.utime(path, (1e9, 1e9))
        rows += (repr(row).replace(str(home.path), "~") for row in stored(home, OUTPUT))
    output = hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()[:12]
    found = (version_in(PLUGINS[name]), version_in(REPOSITORY / LIBRARY_FILE), output)
    assert found[:2] == RECORDED[name][:2], f"record {found} for {name}"
    assert found == RECORDED[name], (
        f"the output changed: raise the version in {name}.lua or library.lua. "
        "If only the samples changed, record the new hash."
    )


def test_what_makes_a_source_be_read_again(home, monkeypatch):
    copy = home.path / "checkout"
    for folder in ("recall", "plugins"):
        shutil.copytree(REPOSITORY / folder, copy / folder)
    monkeypatch.setenv("PYTHONPATH", str(copy))
    home.claude().user("manatees")
    roo = ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline"
    home.write(f"{roo}/tasks/1/ui_messages.json", '[{"say": "text", "text": "walrus"}]')

    def read_again_after(edit, *paths):
        query = "SELECT source, generation FROM units"
        before = stored(home, query)
        for path in paths:
            path.write_text(edit(path.read_text()))
        return {source for source, _ in set(stored(home, query)) - set(before)}

    def comment(text):
        return f"-- A comment.\n{text}"

    def raise_version(text):
        return re.sub(VERSION, lambda match: f"version = {int(match[1]) + 1}", text)

    assert read_again_after(comment, copy / LIBRARY_FILE, *copy.glob("plugins/**/*.lua")) == set()
    assert read_again_after(raise_version, copy / "plugins/claude.lua") == {"claude"}
    assert read_again_after(raise_version, copy / "plugins/roo.lua") == {"roo"}
    assert read_again_after(raise_version, copy / "plugins/cline.lua") == {"roo"}
    assert read_again_after(raise_version, copy / LIBRARY_FILE) == {"claude", "roo"}

    home.run("plugin", "install", "claude", "--replace")
    for name in ("claude.lua", "claude/memory.lua"):
        assert read_again_after(comment, home.config / "plugins" / name) == {"claude"}
