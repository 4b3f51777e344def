"""In any order of patterns, ignore rules, purges, renames, forks and imports: what was kept is kept
once, and what was purged, masked or ignored leaves no trace."""

import json
import re
import shutil
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st
from support.disk import traces
from support.in_process import contents, open_store
from support.proofs import effort

from recall import Recall

PROJECTS = {"one-1111": "/work/bigcorp", "two-2222": "/work/shop"}
SESSIONS = st.sampled_from([*PROJECTS, "one-1111-fork"])
PATTERNS = ("bigcorp", r"[a-z]{3}-\d{4}", r"main\.py")  # a project, the ids, a file
STEPS = st.one_of(
    st.tuples(st.sampled_from(["say", "say", "edit", "purge_session", "delete"]), SESSIONS),
    st.tuples(st.sampled_from(["say", "edit"]), SESSIONS),
    st.tuples(st.just("mask"), st.sampled_from(PATTERNS)),
    st.tuples(st.just("ignore"), st.sampled_from(["", "bigcorp", "/work/shop/*"])),
    st.tuples(st.just("purge_word"), st.integers(0, 5)),
    st.tuples(st.sampled_from(["fork", "rename", "reread", "reimport", "restore", "repair"])),
)


class World:
    """Each record holds a word of its own, and the model follows those words."""

    def __init__(self, home):
        for folder in (".claude", ".recall", home.data):
            shutil.rmtree(home.path / folder, ignore_errors=True)
        self.home, self.admin = home, Recall().admin
        self.folder = home.path / ".claude/projects/-work"
        self.folder.mkdir(parents=True)
        self.speaker = {}  # by word
        self.kept, self.purged, self.purged_sessions = set(), set(), set()
        self.patterns, self.rule, self.has_forked = [], "", False

    def file(self, session):
        return self.folder / f"{session}.jsonl"

    def append(self, session, role, block):
        if session not in PROJECTS and not self.has_forked:
            return
        word = f"word{len(self.speaker)}q"
        record = {
            "type": role,
            "uuid": word,
            "cwd": PROJECTS[session[:8]],
            "timestamp": f"2026-03-12T10:{len(self.speaker):02}:00Z",
            "message": {"content": [block(word)]},
        }
        self.speaker[word] = session
        with self.file(session).open("a") as file:
            print(json.dumps(record), file=file)

    def say(self, session):
        self.append(session, "user", lambda word: {"type": "text", "text": f"{word} at bigcorp"})

    def edit(self, session):
        def write(word):
            written = {"file_path": f"{PROJECTS[session[:8]]}/main.py", "content": word}
            return {"type": "tool_use", "id": word, "name": "Write", "input": written}

        self.append(session, "assistant", write)

    def fork(self):
        if self.file("one-1111").exists() and not self.has_forked:
            self.has_forked = shutil.copy(self.file("one-1111"), self.file("one-1111-fork"))

    def delete(self, session):
        self.file(session).unlink(missing_ok=True)

    def rename(self):
        self.folder = self.folder.rename(f"{self.folder}-x")

    def ignore(self, rule):
        self.rule = rule
        self.home.write(".recall/.recallignore", rule)

    def is_ignored(self, session):
        return self.rule and self.rule.strip("*/") in PROJECTS[session[:8]]

    def mask(self, pattern):
        patterns = [*self.patterns, pattern]
        self.home.write(".recall/config.toml", f"redact.patterns = {json.dumps(patterns)}")
        self.purge(secrets=True)
        self.patterns = patterns

    def purge(self, text=None, secrets=False, **filters):
        self.check()
        self.admin.purge(lambda _: True, text=text, ignored=False, secrets=secrets, **filters)

    def purge_word(self, number):
        word = f"word{number}q"
        self.check()
        if word in self.kept:
            self.purge(text=word)
            self.purged.add(word)

    def purge_session(self, session):
        if own := self.check().get(session):
            self.purge(session=f"claude:{session}")
            self.purged_sessions.add(session)
            self.purged |= set(own) - set(self.words().get("one-1111", ()))

    def reread(self):
        self.check()
        self.admin.index(reset=True)

    def reimport(self):
        self.check()
        (self.home.path / "backup").unlink(missing_ok=True)
        self.admin.export(str(self.home.path / "backup"), may_replace=False)
        assert self.admin.import_from(str(self.home.path / "backup")).events == 0

    def restore(self):
        self.reimport()
        shutil.rmtree(self.home.data)
        self.kept = {word for word in self.kept if not self.is_ignored(self.speaker[word])}
        self.admin.import_from(str(self.home.path / "backup"))

    def repair(self):
        self.check()
        with (self.home.data / "history.db").open("r+b") as file:
            file.write(bytes(100))
        self.home.run("doctor", "--fix", status=None)
        for kept in self.home.data.glob("damaged-*"):
            kept.unlink()

    def words(self):
        with open_store() as store:
            return {
                name.removeprefix("claude:"): Counter(
                    word for event in events for word in set(re.findall(r"word\d+q", event.text))
                )
                for name, events in contents(store).items()
            }

    def check(self):
        self.admin.catch_up()
        for path in self.folder.iterdir():
            if not self.is_ignored(path.stem) and path.stem not in self.purged_sessions:
                words = re.findall(r"word\d+q", path.read_text())
                self.kept |= {w for w in words if self.speaker[w] not in self.purged_sessions}
        stored = self.words()
        for session, words in stored.items():
            assert set(words.values()) <= {1}
            assert all(session.startswith(self.speaker[word]) for word in words)
        left = traces(self.home.data)
        assert set().union(*stored.values()) == self.kept - self.purged
        assert set(re.findall(r"word\d+q", left)) <= self.kept - self.purged
        assert "bigcorp" not in left or "bigcorp" not in self.patterns
        return stored


def test_any_order_of_steps_keeps_what_it_should_and_nothing_else(home):
    @settings(max_examples=effort(12, 600))
    @given(st.lists(st.lists(STEPS, min_size=1, max_size=3), min_size=2, max_size=6))
    def check(rounds):
        world = World(home)
        for session in PROJECTS:
            world.say(session)
        for steps in rounds:
            for verb, *details in steps:
                getattr(world, verb)(*details)
            world.check()

    check()
