"""Running the real command in a scratch home, and writing transcripts for it to read."""

import json
import shutil
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
SAMPLES = REPOSITORY / "tests" / "samples"
RECALL = str(Path(sys.executable).with_name("recall"))
PROJECT = "/home/dev/acme-api"


class Home:
    def __init__(self, path):
        self.path = path
        self.data = path / ".local/share/recall"
        self.config = path / ".recall"

    def run(self, *words, status=0, input="", **options):
        """The finished process. Fails unless it exits with `status`; None accepts any."""
        done = subprocess.run(
            [RECALL, *map(str, words)],
            input=input,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), (done.returncode, done.stderr)
        return done

    def json(self, *words, **options):
        return json.loads(self.run("--json", *words, **options).stdout)

    def results(self, *words, **options):
        return self.json(*words, **options)["results"]

    def search(self, *words):
        return self.results("search", "--mode", "keyword", *words)

    def events(self, session):
        return self.results("show", session, "--full")

    def copy_sample(self, name):
        """Make this the sample's home. Returns what its expected.json says."""
        shutil.copytree(SAMPLES / name, self.path, dirs_exist_ok=True)
        return json.loads((SAMPLES / name / "expected.json").read_text())

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def claude(self, name=None, project=PROJECT, start="2026-03-12T10:00:00Z"):
        return ClaudeTranscript(self, name or str(uuid.uuid4()), project, start)


class ClaudeTranscript:
    """A Claude Code transcript. Each call appends to the file, a minute after the one before."""

    def __init__(self, home, name, project, start):
        self.name = name
        self.id = f"claude:{name}"
        self.project = str(project)
        self.path = home.write(f".claude/projects/-project/{name}.jsonl", "")
        self.time = datetime.fromisoformat(start)
        self._count = 0
        self._last = None

    def line(self, role, content, **fields):
        """The next record, without writing it."""
        self._count += 1
        record = {
            "type": role,
            "uuid": f"{self.name}-{self._count}",
            "parentUuid": self._last,
            "sessionId": self.name,
            "cwd": self.project,
            "version": "2.1.358",
            "timestamp": self.time.astimezone(UTC).isoformat(),
            "message": {"role": role, "content": content},
            **fields,
        }
        self._last = record["uuid"]
        self.time += timedelta(minutes=1)
        return json.dumps(record).encode() + b"\n"

    def append(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def user(self, text, **fields):
        return self.append(self.line("user", text, **fields))

    def assistant(self, text, **fields):
        return self.append(self.line("assistant", [{"type": "text", "text": text}], **fields))

    def tool(self, name, arguments, output="", error=False, **result_fields):
        call = f"call-{self.name}-{self._count}"
        use = {"type": "tool_use", "id": call, "name": name, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": error}
        return self.append(
            self.line("assistant", [use]) + self.line("user", [result], **result_fields)
        )


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return outcome
