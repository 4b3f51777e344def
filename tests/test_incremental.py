"""However files change between runs, the store ends as a fresh build would, having lost nothing."""

import json
import shutil
from collections import Counter

from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.in_process import index, lasting_workers
from support.proofs import effort

NAMES = ("one", "two")
FOLDERS = ("-here", "-there")


def record(role, word, minute, identity):
    """Few distinct values, so that repeats within a session and copies across sessions abound."""
    fields = {
        "type": role,
        "uuid": identity and f"{role}-{word}-{minute}-{identity}",
        "cwd": "/work",
        "timestamp": f"2026-03-12T10:0{minute}:00Z",
        # "large" fills a batch, so that a file is stored in several goes.
        "message": {
            "content": [{"type": "text", "text": word * (220_000 if word == "large" else 1)}]
        },
    }
    return json.dumps({k: v for k, v in fields.items() if v}, ensure_ascii=False).encode() + b"\n"


records = st.builds(
    record,
    st.sampled_from(["user", "assistant"]),
    st.sampled_from(["yes", "naïve 悬空"] * 25 + ["large"]),
    st.integers(0, 1),
    st.integers(0, 2),
)
HERE, THERE, FORK = (FOLDERS[0], "one"), (FOLDERS[1], "one"), (FOLDERS[0], "two")
files = st.sampled_from([HERE, HERE, HERE, THERE, THERE, FORK])
appends = st.tuples(
    st.just("append"), files, st.lists(records, max_size=3), st.just(0) | st.integers(0, 200)
)
any_change = st.one_of(
    appends,
    appends,
    st.tuples(
        st.just("rewrite"),
        files,
        st.lists(records, max_size=2),
        st.integers(0, 4),
        st.integers(0, 2),
    ),
    st.tuples(st.just("truncate"), files, st.integers(0, 400)),
    st.tuples(st.sampled_from(["move", "copy", "fork", "delete"]), files),
)

ASK, REPLY, BARE = (
    record("user", "a", 0, 1),
    record("assistant", "b", 0, 1),
    record("user", "c", 0, 0),
)


def rounds_of(changes):
    return st.lists(st.lists(changes, min_size=1, max_size=3), min_size=2, max_size=7)


class Files:
    def __init__(self, home):
        self.root = home.path / ".claude/projects"
        shutil.rmtree(self.root, ignore_errors=True)
        for folder in FOLDERS:
            (self.root / folder).mkdir(parents=True)
        self.unwritten = {}

    def apply(self, verb, file, *details):
        folder, name = file
        path = self.root / folder / f"{name}.jsonl"
        if verb == "append" or path.exists():
            getattr(self, verb)(path, *details)

    def append(self, path, lines, held_back):
        data = self.unwritten.pop(path, b"") + b"".join(lines)
        cut = max(0, len(data) - held_back)
        self.unwritten[path] = data[cut:]
        with path.open("ab") as file:
            file.write(data[:cut])

    def rewrite(self, path, new, at, removed):
        lines = path.read_bytes().splitlines(keepends=True)
        lines[at : at + removed] = new
        path.write_bytes(b"".join(lines))

    def truncate(self, path, size):
        path.write_bytes(path.read_bytes()[:size])

    def copy(self, path):
        shutil.copy(path, self.root / FOLDERS[path.parent.name == FOLDERS[0]])

    def move(self, path):
        self.copy(path)
        self.delete(path)

    def fork(self, path):
        shutil.copy(path, path.with_stem(NAMES[path.stem == NAMES[0]]))

    def delete(self, path):
        path.unlink()

    def count(self, session):
        return len(list(self.root.glob(f"*/{session.removeprefix('claude:')}.jsonl")))


def content(event):
    return event.type, event.time, event.text[:20]


def told(events):
    """The live events in order, each with the content of the event that opened its turn."""
    by_number = {event.number: event for event in events}
    return [(content(e), content(by_number[e.turn]), e.line) for e in events if not e.superseded]


def test_any_changes_leave_the_live_events_of_a_fresh_build_and_lose_none(home):
    @settings(max_examples=effort(50, 2000))
    @given(st.lists(records, min_size=2, max_size=5), rounds_of(any_change))
    # Moved and cut short between two runs.
    @example([ASK, REPLY], [[], [("move", HERE), ("rewrite", THERE, [], 1, 1)]])
    # One of two copies goes.
    @example(
        [ASK, REPLY], [[], [("copy", HERE)], [("append", THERE, [BARE], 0)], [("delete", THERE)]]
    )
    # A message without an id is repeated in the copy that was read first.
    @example([BARE], [[], [("copy", HERE)], [("append", HERE, [BARE], 0)]])
    # Both copies grow at once.
    @example(
        [BARE], [[("move", HERE)], [("append", HERE, [BARE], 0), ("append", THERE, [BARE], 0)]]
    )
    # A prompt is put in early, and later the last turn grows.
    @example([ASK], [[], [("rewrite", HERE, [BARE], 0, 0)], [("append", HERE, [REPLY], 0)]])
    # A copy has the same words under an id, and then the first file loses one of its two.
    @example(
        [BARE, BARE],
        [[("append", THERE, [record("user", "c", 0, 1)], 0)], [("rewrite", HERE, [], 0, 1)]],
    )
    # A file is away for a while.
    @example([ASK], [[], [("move", HERE)], [("rewrite", THERE, [REPLY], 0, 1)], [("move", THERE)]])
    def check(first, rounds):
        disk, once_stored = Files(home), set()
        disk.apply("append", HERE, first, 0)
        for number, changes in enumerate(rounds):
            for change in changes:
                disk.apply(*change)
            stored = index(home.path / "kept", afresh=number == 0)
            now = {(name, e.number, content(e)) for name, events in stored.items() for e in events}
            assert once_stored <= now
            once_stored = now

        fresh = index(home.path / "fresh", afresh=True)
        assert fresh.keys() <= stored.keys()
        for name, events in stored.items():
            ours, theirs = told(events), told(fresh.get(name, []))
            if disk.count(name) == 1 and theirs:
                assert ours == theirs
            elif theirs:  # two files that differ have no one order
                assert Counter(e[0] for e in ours) == Counter(e[0] for e in theirs)
        searchable = {content(e) for events in stored.values() for e in events if not e.inherited}
        assert searchable == {said for _, _, said in once_stored}

    with lasting_workers():
        check()


def test_appends_cut_at_any_byte_give_exactly_a_fresh_build(home):
    @settings(max_examples=effort(20, 500))
    @given(rounds_of(appends))
    def check(rounds):
        disk = Files(home)
        for number, changes in enumerate(rounds):
            for verb, (_, name), *details in changes:
                disk.apply(verb, (FOLDERS[0], name), *details)
            stored = index(home.path / "kept", afresh=number == 0)

        def without_rows(sessions):
            return {name: [event[2:] for event in events] for name, events in sessions.items()}

        assert without_rows(stored) == without_rows(index(home.path / "fresh", afresh=True))

    with lasting_workers():
        check()
