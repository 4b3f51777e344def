"""Counting prompts for the hook. The agent waits for this, so it imports next to nothing."""

import fcntl
import os

from recall.paths import config_path, data_path, open_private
from recall.processes import start_detached

INSIDE_A_RUN = (
    "RECALL_SYNTHESIZING"  # set for the model's command, and so for any hook that it runs
)
EVERY = 20


def switch_path() -> str:
    """Automatic runs are on while this file exists. A hook alone spends nothing."""
    return config_path("synthesis.on")


def count_prompt() -> None:
    if os.environ.get(INSIDE_A_RUN) or not os.path.exists(switch_path()):
        return
    os.makedirs(data_path(), 0o700, exist_ok=True)
    with open(data_path("prompts.count"), "ab", buffering=0, opener=open_private) as tally:
        fcntl.flock(tally, fcntl.LOCK_EX)
        tally.write(b".")
        if tally.tell() < EVERY:
            return
        tally.truncate(0)
    start_detached("synthesize", "--automatic")
