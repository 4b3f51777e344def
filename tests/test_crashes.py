"""Kills and full disks lose nothing, double nothing and leave nothing running."""

import os
import random
import resource
import shutil
import subprocess
import time
from contextlib import suppress

import pytest
from support.disk import is_running, query, snapshot, traces
from support.home import RECALL, wait_until
from support.other_versions import (
    WITH_A_NEXT_FORMAT,
    WITH_SMALL_COMMITS,
    WITHOUT_GITHUB_RULE,
    other_recall,
)
from support.proofs import effort

TOKEN = "ghp" + "_" + "u4Kd9Qw2Zr7Xb5Mn8Lc3Vt6Hy1Pj0SfGe2Wa"


def grow(session, turns, seed):
    chance = random.Random(seed)
    for turn in range(turns):
        noise = " ".join(f"w{chance.randrange(3000)}" for _ in range(400))
        session.user(f"question {turn} {TOKEN}").tool("Bash", {"command": "make"}, noise * 12)
        session.assistant("wombat" if turn % 7 == 3 else "answer")
    return session


@pytest.fixture
def history(home):
    return [grow(home.claude(f"s{n}"), effort(8, 20), n) for n in range(3)]


class Trials:
    """Runs one command again and again from the same store."""

    def __init__(self, home, *words):
        self.home, self.words = home, words
        self.saved = home.path / "saved"
        home.data.mkdir(parents=True, exist_ok=True)
        shutil.copytree(home.data, self.saved)
        self.seconds = min(self._time_whole_run() for _ in range(2))
        self.expected = snapshot(home)

    def reset(self):
        shutil.rmtree(self.home.data)
        shutil.copytree(self.saved, self.home.data)

    def _time_whole_run(self):
        self.reset()
        started = time.monotonic()
        self.home.run(*self.words)
        return time.monotonic() - started

    def kills(self, count):
        """Yields after each kill that met a running process. Workers are left to end themselves."""
        chance = random.Random(count)
        while count:
            self.reset()
            process = subprocess.Popen(
                [RECALL, *self.words],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            with suppress(subprocess.TimeoutExpired):
                process.wait(self.seconds * chance.uniform(0.25, 1))
            process.kill()
            if process.wait() < 0:
                wait_until(lambda group=process.pid: not is_running(group))
                count -= 1
                yield


@pytest.mark.parametrize("is_rewritten", [False, True], ids=["first reading", "second reading"])
def test_killed_indexing_is_finished_by_the_next_run(home, history, is_rewritten):
    if is_rewritten:
        home.run("index")
        history[0].path.write_text(history[0].path.read_text().replace("question 1 ", "edited "))
        history[1].path.unlink()
        grow(history[2], 5, 9)
    with other_recall(home, WITH_SMALL_COMMITS):
        trials = Trials(home, "index")
        for _ in trials.kills(effort(3, 45)):
            home.run("sessions")
            assert snapshot(home) == trials.expected


def test_a_killed_purge_happens_whole_or_not_at_all(home, history):
    home.run("index")
    before = snapshot(home)
    trials = Trials(home, "purge", "--text", "wombat", "--yes")
    for _ in trials.kills(effort(4, 60)):
        home.run("sessions")
        after = snapshot(home)
        assert after in (before, trials.expected)
        assert ("wombat" in traces(home.data)) == (after == before)


def test_a_killed_upgrade_is_finished_by_the_next_run(home, history):
    with other_recall(home, WITHOUT_GITHUB_RULE):
        home.run("index")
    for session in history:
        session.path.unlink()
    with other_recall(home, WITH_A_NEXT_FORMAT):
        trials = Trials(home, "index")
        for _ in trials.kills(effort(3, 50)):
            home.run("sessions")
            assert snapshot(home) == trials.expected
            assert TOKEN[4:].lower() not in traces(home.data)


def within_file_size(home, size, words):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return home.run(*words, status=None, preexec_fn=limit)


def on_small_disk(home, size, words):
    """Moves the store to a disk with this much room, runs the command there, and moves it back."""
    script = """
        disk=$1 store=$2 size=$3 && shift 3
        mount -t tmpfs -o "size=$size" none "$disk" && cp -a "$store/." "$disk" || exit 99
        RECALL_HOME=$disk "$@"
        status=$?
        rm -r "$store" && cp -a "$disk" "$store" && exit $status
    """
    used = sum(-(-file.stat().st_size // 4096) * 4096 for file in home.data.iterdir())
    (disk := home.path / "disk").mkdir(exist_ok=True)
    arguments = [disk, home.data, str(used + size), RECALL, *words]
    return subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", *arguments], capture_output=True, text=True
    )


def can_mount(folder):
    command = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", folder]
    return shutil.which("unshare") and not subprocess.run(command, capture_output=True).returncode


@pytest.mark.parametrize("run_short_of_room", [within_file_size, on_small_disk])
@pytest.mark.parametrize("words", [("index",), ("purge", "--text", "wombat", "--yes")], ids=min)
def test_a_full_disk_gets_a_reason_and_loses_nothing(home, history, run_short_of_room, words):
    if run_short_of_room is on_small_disk and not can_mount(home.path):
        pytest.skip("mounting is not allowed here")
    home.run("index")
    history[1].path.unlink()
    grow(history[0], 20, 7)
    trials = Trials(home, *words)
    failures = 0
    for size in effort((4096, 150_000), [int(4096 * 1.7**step) for step in range(16)]):
        trials.reset()
        done = run_short_of_room(home, size, words)
        if done.returncode:
            failures += 1
            assert done.returncode == 1
            assert "disk" in done.stderr and "Traceback" not in done.stderr, done.stderr
        home.run(*words)
        assert snapshot(home) == trials.expected
    assert failures


def test_a_search_on_a_full_disk_answers_from_what_is_stored(home, history):
    home.run("index")
    grow(history[0], 20, 7)
    done = within_file_size(home, 40_000, ("search", "--mode", "keyword", "wombat"))
    assert (done.returncode, "wombat" in done.stdout) == (0, True)
    assert "disk space" in done.stderr


def test_a_backup_that_does_not_fit_leaves_the_earlier_one(home, history):
    home.run("export", "--to", "backup")
    names = set(os.listdir(home.path))
    done = within_file_size(home, 60_000, ("export", "--to", "backup", "--force"))
    assert (done.returncode, "disk space" in done.stderr) == (1, True)
    assert set(os.listdir(home.path)) == names
    assert query(home.path / "backup", "PRAGMA integrity_check") == [("ok",)]
