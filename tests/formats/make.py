"""Stores a small history.db of the present format here: `python tests/formats/make.py`.

Run it once for each new format, and never again for one that has been released.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from support.disk import query  # noqa: E402
from support.home import Home  # noqa: E402

from recall.compression import zstd  # noqa: E402
from recall.store.history_schema import VERSION  # noqa: E402


def fill(home):
    """A title, a file, a superseded event, a fork, a purged session and a purged event."""
    origin = home.claude("origin").user("why does the build fail").assistant("a stale guess")
    origin.tool("Write", {"file_path": "/home/dev/a.py", "content": "print('naïve')\n"}, "done")
    origin.append(b'{"type": "ai-title", "aiTitle": "Mend the build"}\n').user("numbat")
    home.claude("purged").user("wombat")
    home.run("purge", "--session", "purged", "--yes")
    home.run("purge", "--text", "numbat", "--yes")
    origin.path.write_text(origin.path.read_text().replace("a stale guess", "an import cycle"))
    home.claude("fork", start="2026-03-13T10:00:00Z").append(origin.path.read_bytes()).user("go on")
    return {name: home.events(name) for name in ("claude:origin", "claude:fork")}


def main():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.environ.clear()
        os.environ.update(HOME=folder, TZ="UTC", RECALL_BACKGROUND="0")
        home = Home(Path(folder))
        events = fill(home)
        store = home.data / "history.db"
        # Without the paths of the machine that made it.
        query(store, "DELETE FROM meta WHERE key GLOB 'cache:*'; VACUUM")
        (HERE / f"{VERSION}.db.zst").write_bytes(zstd.compress(store.read_bytes(), 19))
        (HERE / f"{VERSION}.json").write_text(json.dumps(events, indent=1) + "\n")


if __name__ == "__main__":
    main()
