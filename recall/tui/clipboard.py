"""Copying where the terminal's escape code for it is ignored: macOS Terminal, VTE and tmux."""

import os
import subprocess
from contextlib import suppress

from recall.processes import external_environment


def copy_with_programs(text: str) -> None:
    commands = [["tmux", "load-buffer", "-w", "-"]] if os.environ.get("TMUX") else []
    if not os.environ.get("SSH_CONNECTION"):  # pbcopy would fill the far machine's clipboard
        commands.append(["pbcopy"])
    if os.environ.get("WAYLAND_DISPLAY"):
        commands.append(["wl-copy"])
    elif os.environ.get("DISPLAY"):
        commands += [["xclip", "-selection", "clipboard"], ["xsel", "--clipboard", "--input"]]
    for command in commands:
        with suppress(OSError, subprocess.TimeoutExpired):  # most machines lack most of them
            subprocess.run(
                command,
                input=text.encode(errors="replace"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**external_environment(), "LC_ALL": "en_US.UTF-8"},  # pbcopy decodes by it
                timeout=2,
            )
