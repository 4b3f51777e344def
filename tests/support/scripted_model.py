"""A model command for tests: it keeps each request, and answers from a queue."""

import json
import os
import re
import sys

_PROGRAM = """\
import json, os, pathlib, re, subprocess, sys
folder, request = pathlib.Path({folder!r}), sys.stdin.read()
with open(folder / "calls", "a") as calls:
    print(json.dumps(dict(request=request, words=sys.argv[1:], cwd=os.listdir())), file=calls)
queue = json.loads((folder / "queue").read_text())
(folder / "queue").write_text(json.dumps(queue[1:]))
exec(queue[0] if queue else '''print('{{"insights": []}}')''')
"""


class ScriptedModel:
    def __init__(self, home):
        self._home = home
        self.folder = home.path.parent / "model"
        self.folder.mkdir()
        self.program = self.folder / "claude"
        self.program.write_text(
            f"#!{sys.executable} -S\n{_PROGRAM.format(folder=str(self.folder))}"
        )
        self.program.chmod(0o755)
        (self.folder / "calls").touch()
        self.will()
        self.configure()

    def configure(self, *lines):
        table = ["[synthesis]", f"command = ['{self.program}']", *lines]
        self._home.write(".recall/config.toml", "\n".join(table))

    def pose_as_claude(self, monkeypatch):
        (self._home.config / "config.toml").unlink()
        monkeypatch.setenv("PATH", f"{self.folder}{os.pathsep}{os.environ['PATH']}")

    def will(self, *programs):
        """For each coming call, the Python that answers it. It has the request as `request`."""
        (self.folder / "queue").write_text(json.dumps(programs))

    def run(self, *insights, words=()):
        """One run, answered with these. Returns its changes."""
        self.will(says(*insights))
        return self._home.results("synthesize", *words)

    @property
    def calls(self):
        return list(map(json.loads, (self.folder / "calls").read_text().splitlines()))

    @property
    def last_request(self):
        return self.calls[-1]["request"]


def says(*insights):
    return f"print({json.dumps({'insights': insights})!r})"


def insight(title, *evidence, text="Because of the lease.", kind="problem", **fields):
    return {"kind": kind, "title": title, "text": text, "evidence": evidence, **fields}


def turn_ids(request):
    return re.findall(r"^--- (\S+#\d+) ", request, re.MULTILINE)


def name_of(change):
    return change["id"].removeprefix("insights:")


def pages_of(home):
    return {path.name: path.read_text() for path in home.data.glob("insights/*")}
