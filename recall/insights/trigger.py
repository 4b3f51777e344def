"""Counting prompts for the hook. The agent waits for this, so it imports next to nothing."""

import fcntl
import os

from recall import processes
from recall.caller import Caller
from recall.paths import open_private

INSIDE_A_RUN = (
    "RECALL_SYNTHESIZING"  # set for the model's command, and so for any hook that it runs
)
EVERY = 20


def switch_path(caller: Caller) -> str:
    """Automatic runs are on while this file exists. A hook alone spends nothing."""
    return caller.config_path("synthesis.on")


def count_prompt(caller: Caller) -> None:
    if caller.environment.get(INSIDE_A_RUN) or not os.path.exists(switch_path(caller)):
        return
    os.makedirs(caller.data_path(), 0o700, exist_ok=True)
    with open(caller.data_path("prompts.count"), "ab", buffering=0, opener=open_private) as tally:
        fcntl.flock(tally, fcntl.LOCK_EX)
        tally.write(b".")
        if tally.tell() < EVERY:
            return
        tally.truncate(0)
    processes.start(caller, "synthesize", "--automatic")
