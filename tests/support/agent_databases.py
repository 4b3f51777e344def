"""Constructed histories of the sources that keep theirs in databases or trees."""

import json
import sqlite3

PROJECT = "/home/dev/acme-api"
START = 1_790_000_000_000


def connect(path):
    """As an agent holds it: open, in WAL mode, and with nothing moved into the main file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
    return db


class CursorDatabase:
    def __init__(self, home):
        self.path = home / ".config/Cursor/User/globalStorage/state.vscdb"
        self.db = connect(self.path)
        for table in ("ItemTable", "cursorDiskKV"):
            self.db.execute(
                f"CREATE TABLE {table} (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"
            )
        self._bubbles = {}
        self.time = START

    def put(self, key, value):
        self.db.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (key, json.dumps(value)))

    def say(self, chat, *texts, **other_fields):
        """Prompts and replies in turn."""
        bubbles = self._bubbles.setdefault(chat, [])
        self.db.execute("BEGIN")
        for text in texts:
            self.time += 1000
            header = {"bubbleId": f"b{len(bubbles)}", "type": 1 + len(bubbles) % 2}
            bubble = {**header, "text": text, "createdAt": self.time, **other_fields}
            self.put(f"bubbleId:{chat}:{header['bubbleId']}", bubble)
            bubbles.append(header)
        workspace = {"uri": {"fsPath": PROJECT}}
        self.put(
            f"composerData:{chat}",
            {"fullConversationHeadersOnly": bubbles, "workspaceIdentifier": workspace},
        )
        self.db.execute("COMMIT")

    def edit_in_place(self, chat, old, new):
        self.db.execute(
            "UPDATE cursorDiskKV SET value = replace(value, ?, ?) WHERE key GLOB ?",
            (old, new, f"bubbleId:{chat}:*"),
        )


class OpenCodeTree:
    def __init__(self, home):
        self.storage = home / ".local/share/opencode/storage"
        self._count = 0

    def _write(self, name, value):
        path = self.storage / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value, indent=2))
        return path

    def start(self, session):
        fields = {"id": session, "directory": PROJECT, "time": {"created": START}}
        self._write(f"session/project/{session}", fields)

    def say(self, session, role, *texts):
        """Leaves the session's own file alone. Returns the last part's path."""
        self._count += 1
        message = f"msg_{self._count:08}"
        time = {"created": START + 1000 * self._count}
        self._write(f"message/{session}/{message}", {"id": message, "role": role, "time": time})
        return [
            self._write(f"part/{message}/prt_{number}", {"type": "text", "text": text})
            for number, text in enumerate(texts)
        ][-1]
