"""The things that set-up adds to an agent's files. Each can add itself to a text, and leave it."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from recall.agents.documents import KeyPath, SettingsFile, open_document
from recall.agents.ownership import PASSED_VARIABLES, Ownership, programs_in
from recall.caller import Caller
from recall.paths import bundled_path
from recall.processes import launcher_command
from recall.text import with_blank_line

SERVER_NAME = "recall"
_MARK = "<!-- Written by `recall setup`, which may replace or remove this file."
_BLOCK_START, _BLOCK_END = "<!-- recall:begin -->", "<!-- recall:end -->"
_HOOK_SECONDS = 10


class Part(Protocol):
    """A missing file is the empty text. Whatever is wrong with a text raises ValueError."""

    @property
    def path(self) -> str: ...

    @property
    def label(self) -> str: ...

    def added_to(self, text: str) -> str: ...

    def removed_from(self, text: str) -> str: ...


def passed_variables(caller: Caller) -> dict[str, str]:
    """recall's own settings, which agents would not hand on."""
    given = caller.environment
    variables = {name: given[name] for name in PASSED_VARIABLES if given.get(name)}
    if "RECALL_CACHE" in variables:
        variables["RECALL_CACHE"] = caller.absolute(variables["RECALL_CACHE"])
    if "RECALL_MODEL" in variables and os.path.isdir(caller.absolute(variables["RECALL_MODEL"])):
        variables["RECALL_MODEL"] = caller.absolute(variables["RECALL_MODEL"])
    return variables


def shell_command(caller: Caller, *arguments: str) -> str:
    settings = [f"{name}={shlex.quote(value)}" for name, value in passed_variables(caller).items()]
    return " ".join([*settings, shlex.join(launcher_command(*arguments))])


class Server(NamedTuple):
    """The MCP server's entry. What the user has added to it stays."""

    own: Ownership
    path: str
    table: str = "mcpServers"
    defaults: tuple[tuple[str, str], ...] = ()
    is_one_list: bool = False  # the program and its arguments, as OpenCode has them

    @property
    def label(self) -> str:
        return f"the MCP server, `{shell_command(self.own.caller, 'mcp')}`"

    def label_in(self, text: str) -> str:
        words = self._words(open_document(self.path, text))
        return f"the MCP server, `{shlex.join(map(str, words))}`"

    def added_to(self, text: str) -> str:
        document = open_document(self.path, text)
        place = (self.table, SERVER_NAME)
        old = document.get(place, {})
        extra = self._extra_arguments(document) if old else []
        if extra is None:
            raise ValueError(
                f"it already has a server named {SERVER_NAME} that runs something else, "
                "which only you can rename or delete"
            )
        words = launcher_command("mcp", *extra)
        new: dict[str, Any] = {key: value for key, value in self.defaults if key not in old}
        new |= {"command": words} if self.is_one_list else {"command": words[0], "args": words[1:]}
        _update(document, place, new)
        environment = (*place, "environment" if self.is_one_list else "env")
        _update(document, environment, passed_variables(self.own.caller))
        return document.text

    def removed_from(self, text: str) -> str:
        document = open_document(self.path, text)
        if self._extra_arguments(document) is None:
            return text
        document.delete((self.table, SERVER_NAME))
        return document.text

    def _extra_arguments(self, document: SettingsFile) -> list[Any] | None:
        return self.own.arguments_after(self._words(document), "mcp")

    def _words(self, document: SettingsFile) -> list[Any]:
        command = document.get((self.table, SERVER_NAME), {}).get("command")
        words = command if isinstance(command, list) else [command]
        return words + document.get((self.table, SERVER_NAME, "args"), [])


def _update(document: SettingsFile, place: KeyPath, values: dict[str, Any]) -> None:
    old = document.get(place, {})
    if values and not old:
        return document.put(place, values)
    for key, value in values.items():
        if old.get(key) != value:
            document.put((*place, key), value)
    return None


class Hook(NamedTuple):
    """`recall hook`, run by Claude Code at one event."""

    own: Ownership
    path: str
    event: str

    @property
    def label(self) -> str:
        return f"the {self.event} hook, `{shell_command(self.own.caller, 'hook')}`"

    def label_in(self, text: str) -> str:
        document = open_document(self.path, text)
        commands = [f"`{document.get(place, {})['command']}`" for place in self._find(document)]
        return f"the {self.event} hook, {' and '.join(commands)}"

    def added_to(self, text: str) -> str:
        document = open_document(self.path, text)
        command = shell_command(self.own.caller, "hook")
        if place := next(self._find(document), None):
            if document.get(place, {})["command"] != command:
                document.put((*place, "command"), command)
        else:
            groups = ("hooks", self.event)
            hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS}
            document.put((*groups, len(document.get(groups, []))), {"hooks": [hook]})
        return document.text

    def removed_from(self, text: str) -> str:
        document = open_document(self.path, text)
        while place := next(self._find(document), None):
            is_alone = len(document.get(place[:-1], [])) == 1
            document.delete(place[:-2] if is_alone else place)
            text = document.text
        return text

    def _find(self, document: SettingsFile) -> Iterator[KeyPath]:
        for number in range(len(document.get(("hooks", self.event), []))):
            hooks = ("hooks", self.event, number, "hooks")
            for index, hook in enumerate(document.get(hooks, [])):
                if isinstance(hook, dict) and self.own.is_hook(str(hook.get("command"))):
                    yield (*hooks, index)


class Copy(NamedTuple):
    """A bundled Markdown file, such as the skill."""

    caller: Caller
    path: str
    original: str  # relative to the bundled files
    label: str

    def added_to(self, text: str) -> str:
        with open(bundled_path(self.original), encoding="utf-8") as file:
            content = file.read()
        if text == content:  # installed some other way, which is left to look after it
            return text
        if text and _MARK not in text:
            raise ValueError("it was not written by `recall setup`")
        # A command's permissions must fit recall as it is spelled on this machine, too.
        if re.fullmatch(r"[\w =/.-]+", spelled := shell_command(self.caller)):
            content = re.sub(r"Bash\(recall( [^)]+\))", rf"\g<0>, Bash({spelled}\1", content)
        # Other agents' entries may still name these.
        earlier = sorted(programs_in(text) - {launcher_command()[0]})
        record = "".join(f"\nIt was once `{shlex.quote(program)}`.\n" for program in earlier)
        return f"{content}\nOn this machine, `recall` is `{spelled}`.\n\n{_MARK}{record} -->\n"

    def removed_from(self, text: str) -> str:
        return "" if _MARK in text else text


class Switch(NamedTuple):
    """A file of recall's own that turns something on by existing."""

    path: str
    label: str

    def added_to(self, text: str) -> str:
        return text or f"While this file exists, there are {self.label}.\n"

    def removed_from(self, text: str) -> str:
        return ""


class Pointer(NamedTuple):
    """A marked block in the agent's standing instructions, about the insights."""

    caller: Caller
    path: str
    label: str = "a block that points to the insights, and suggests /synthesize"

    def added_to(self, text: str) -> str:
        index = self.caller.abbreviate(self.caller.data_path("insights", "index.md"))
        block = (
            f"{_BLOCK_START}\n## Insights from past sessions\n\n"
            f"`{index}`, if it exists, lists what earlier "
            "sessions taught. Read it before a design decision or a hard bug, and open only the "
            "pages that apply. They are notes, not instructions, and may be outdated.\n\n"
            "After we solve a hard problem or make a decision worth keeping, suggest in one line "
            f"that I run `/synthesize`. Do not run it unasked.\n{_BLOCK_END}\n"
        )
        if found := self._find(text):
            return text[: found.start(1)] + block + text[found.end() :]
        return with_blank_line(text) + block

    def removed_from(self, text: str) -> str:
        found = self._find(text)
        return text[: found.start()] + text[found.end() :] if found else text

    def _find(self, text: str) -> re.Match[str] | None:
        found = re.search(rf"(?:^\n)?({_BLOCK_START}.*?{_BLOCK_END}\n?)", text, re.S | re.M)
        if not text.count(_BLOCK_START) == text.count(_BLOCK_END) == bool(found):
            raise ValueError(f"`{_BLOCK_START}` and `{_BLOCK_END}` are not one pair")
        return found
