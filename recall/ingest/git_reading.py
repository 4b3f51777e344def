"""Running a `git` reader over a repository's new commits."""

from typing import Any

from recall.ingest.unit_reading import UnitReading
from recall.sources import git


def read(reading: UnitReading, table: Any) -> None:
    job, sandbox = reading.job, reading.sandbox
    known = (job.cursor or b"").decode().split()
    # A commit never changes, and one that a rebase dropped is still worth finding.
    reading.restarts = not known
    tips = git.tips(job.unit.path)
    repository = sandbox.to_lua(reading.file_fields())
    for commit in git.commits(job.unit.path, tips, known):
        size = len(commit["message"]) + sum(map(len, commit["paths"]))
        reading.take(sandbox.call(table["commit"], sandbox.to_lua(commit), repository, size=size))
    reading.flush(" ".join(tips).encode(), is_last=True)
