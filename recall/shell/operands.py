"""The paths that a shell command names."""

import os
import re
from collections.abc import Iterator

from recall.shell import programs
from recall.shell.parsing import parse

_RUNS_TEXT = (
    r"(?:ba|z|da)?sh|eval|ssh|python[\d.]*|node|deno|bun|ruby|perl|php|lua|awk|docker|kubectl"
)
PATH_LIKE = r"""[^\s"'`=,;:()\[\]{}|<>@]*[./][^\s"'`=,;:()\[\]{}|<>@]*"""


def paths_named(command: str) -> Iterator[str]:
    """Each word that may be a path, relative to the folder in which the command starts."""
    folder = ""
    for words, outputs, scripts in parse(command):
        program, arguments = programs.invoked(words)
        plain = [word for word in arguments if not word.startswith("-")]
        if program in ("echo", "printf"):
            plain = []
        elif re.fullmatch(r"[ef]?grep|rg|ag", program):
            plain = plain[1:]  # without the pattern
        is_code = re.fullmatch(_RUNS_TEXT, program)
        # A sentence, such as a commit message, only talks about a file.
        texts = [*words, *scripts] if is_code else [word for word in words if " " not in word]
        inner = [path for text in texts for path in re.findall(PATH_LIKE, text)]
        for name in (*plain, *outputs, *inner):
            yield name if name.startswith(("~", "$")) else os.path.join(folder, name)
        if program in ("cd", "pushd") and plain:
            folder = (
                plain[-1] if plain[-1].startswith(("~", "$")) else os.path.join(folder, plain[-1])
            )
