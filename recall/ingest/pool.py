"""Worker processes, seen from the process that writes the store."""

import pickle
import queue
import signal
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from recall import processes
from recall.caller import Caller
from recall.errors import LockedError, PluginError, RunawayError
from recall.processes import core_count
from recall.sources.jobs import Job
from recall.sources.manifest import Plugin
from recall.store.history.incoming import Batch

_BYTES_WORTH_A_WORKER = 8 << 20
# Among all workers: enough that they need not wait while a commit is indexed.
_BATCHES_AHEAD = 128
# After this many of its files have killed a worker, a plugin's other files are passed over.
_STOPS_ALLOWED = 2


class _Stopped(PluginError):
    pass


class _Worker:
    """Started on first use, and again after it dies."""

    def __init__(self, caller: Caller, shows_prints: bool) -> None:
        self._caller = caller
        self._shows_prints = shows_prints
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process is None:
            self._process = processes.start(
                self._caller, "_worker", is_worker=True, shows_errors=self._shows_prints
            )
        return self._process

    def ask(self, request: Job | str) -> Iterator[Any]:
        """The batches, if any, and then the final answer."""
        process = self.start()
        assert process.stdin and process.stdout
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            while isinstance(answer := pickle.load(process.stdout), Batch):
                yield answer
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            self.stop()
            if process.returncode == -signal.SIGPROF:
                raise _Stopped("the plugin ran for too long and was stopped") from error
            raise _Stopped("the plugin ran out of memory or crashed") from error
        if isinstance(answer, RunawayError):
            self.stop()  # its Lua state may be full, or anything else
            raise _Stopped(str(answer))
        yield answer

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(OSError), process:
                process.kill()


class Pool:
    def __init__(self, caller: Caller, *, shows_prints: bool = False) -> None:
        self._workers = [_Worker(caller, shows_prints) for _ in range(core_count())]
        self._stops: Counter[str] = Counter()
        self._is_closed = False

    def warm_up(self) -> None:
        """Let a worker do its 90 ms of imports while the caller looks for what changed."""
        self._workers[0].start()

    def describe(self, path: str) -> Plugin:
        *_, answer = self._workers[0].ask(path)
        if isinstance(answer, PluginError):
            raise answer
        plugin: Plugin = answer
        return plugin

    def read(self, jobs: list[Job]) -> Iterator[Batch | Job]:
        """Each job's batches and then the job itself, in the order given.

        Keeping the order makes event numbers the same on every machine.
        """
        wanted = 1 + sum(job.size for job in jobs) // _BYTES_WORTH_A_WORKER + len(jobs) // 200
        workers = self._workers[: min(wanted, len(jobs))]
        lanes: list[queue.Queue[Any]] = [
            queue.Queue(max(4, _BATCHES_AHEAD // len(workers))) for _ in workers
        ]
        for index, (worker, lane) in enumerate(zip(workers, lanes, strict=True)):
            share = jobs[index :: len(workers)]
            threading.Thread(target=self._feed, args=(worker, share, lane), daemon=True).start()
        for index, job in enumerate(jobs):
            while (item := lanes[index % len(lanes)].get()) is not None:
                if isinstance(item, BaseException):
                    raise item
                yield item
            yield job

    def _feed(self, worker: _Worker, jobs: list[Job], lane: "queue.Queue[Any]") -> None:
        try:
            for job in jobs:
                for batch in self._batches(worker, job):
                    self._hand_over(lane, batch)
                self._hand_over(lane, None)
                if self._is_closed:
                    return
        except BaseException as error:
            self._hand_over(lane, error)

    def _hand_over(self, lane: "queue.Queue[Any]", item: Any) -> None:
        while not self._is_closed:
            with suppress(queue.Full):
                lane.put(item, timeout=0.2)
                return

    def _batches(self, worker: _Worker, job: Job) -> Iterator[Batch]:
        cursor = job.cursor
        problem: str | PluginError | None = None
        if self._stops[job.plugin.id] >= _STOPS_ALLOWED:
            problem = "passed over, because the plugin had to be stopped on other files"
        else:
            try:
                for answer in worker.ask(job):
                    if isinstance(answer, Batch):
                        cursor = answer.cursor
                        yield answer
                    else:
                        problem = answer
            except _Stopped as error:
                self._stops[job.plugin.id] += 1
                problem = str(error)
        if problem:
            batch = job.without_events(cursor, str(problem))
            yield batch._replace(stamp=None) if isinstance(problem, LockedError) else batch

    def close(self) -> None:
        self._is_closed = True
        for worker in self._workers:
            worker.stop()
