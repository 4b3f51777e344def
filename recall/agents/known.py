"""The agents that set-up can connect, and where each keeps its settings."""

import os
import sys
from typing import NamedTuple

from recall.agents import ownership
from recall.agents.ownership import Ownership
from recall.agents.parts import Copy, Hook, Part, Pointer, Server, Switch
from recall.caller import Caller
from recall.errors import UsageError
from recall.insights.trigger import EVERY, switch_path

_SKILL = "skills/recall-past-sessions/SKILL.md"
_COMMANDS = "packaging/claude-plugin/commands"
_SHARED, _WINDSURF = "~/.agents", "~/.codeium/windsurf"

NAMES = ("claude", "codex", "cursor", "opencode", "pi", "gemini", "cline", "windsurf")
_ALIASES = {"claude-code": "claude", "gemini-cli": "gemini", "cursor-agent": "cursor"}


class Agent(NamedTuple):
    name: str
    title: str
    signs: list[str]  # its folder and its commands; none if it is connected only by name
    parts: list[Part]

    def is_installed(self, caller: Caller) -> bool:
        return any(
            os.path.isdir(sign) if "/" in sign else caller.find_program(sign) for sign in self.signs
        )


def all_agents(caller: Caller) -> list[Agent]:
    claude = _folder(caller, "CLAUDE_CONFIG_DIR", "~/.claude")
    codex = _folder(caller, "CODEX_HOME", "~/.codex")
    cursor = caller.absolute("~/.cursor")
    opencode = os.path.join(_folder(caller, "XDG_CONFIG_HOME", "~/.config"), "opencode")
    pi = _folder(caller, "PI_CODING_AGENT_DIR", "~/.pi/agent")
    gemini = os.path.join(_folder(caller, "GEMINI_CLI_HOME", "~"), ".gemini")
    windsurf = caller.absolute(_WINDSURF)
    shared_skill = _skill(caller, caller.absolute(_SHARED))
    own = _ownership(caller)

    def agent(name: str, title: str, signs: list[str], *servers: Server) -> Agent:
        return Agent(name, title, signs, [*servers, shared_skill])

    return [
        Agent("claude", "Claude Code", [claude, "claude"], _claude_parts(own, claude)),
        agent(
            "codex",
            "Codex",
            [codex, "codex"],
            Server(own, f"{codex}/config.toml", "mcp_servers"),
        ),
        agent(
            "cursor",
            "Cursor",
            [cursor, "cursor", "cursor-agent"],
            Server(own, f"{cursor}/mcp.json"),
        ),
        agent("opencode", "OpenCode", [opencode, "opencode"], *_opencode_servers(own, opencode)),
        # Without this, pi offers the tools only to scripts.
        agent(
            "pi",
            "pi",
            [pi, "pi"],
            Server(own, f"{pi}/mcp.json", defaults=(("exposure", "direct"),)),
        ),
        agent("gemini", "Gemini CLI", [gemini, "gemini"], Server(own, f"{gemini}/settings.json")),
        agent("cline", "Cline", [], *_cline_servers(own)),
        Agent(
            "windsurf",
            "Windsurf",
            [],
            [Server(own, f"{windsurf}/mcp_config.json"), _skill(caller, windsurf)],
        ),
    ]


def names_in(typed: list[str]) -> list[str]:
    return [_ALIASES.get(name, name) for name in " ".join(typed).lower().replace(",", " ").split()]


def named(caller: Caller, typed: list[str]) -> list[Agent]:
    if unknown := [name for name in names_in(typed) if name not in NAMES]:
        raise UsageError(f"there is no agent {unknown[0]!r}. Choose from {', '.join(NAMES)}.")
    agents = {agent.name: agent for agent in all_agents(caller)}
    return [agents[name] for name in dict.fromkeys(names_in(typed))]


def with_synthesis(caller: Caller, agents: list[Agent], *, alone: bool = False) -> list[Agent]:
    """The same agents, with the parts that spend the user's tokens added to Claude Code's."""
    folder = _folder(caller, "CLAUDE_CONFIG_DIR", "~/.claude")
    parts: list[Part] = [
        Hook(_ownership(caller), f"{folder}/settings.json", "UserPromptSubmit"),
        Pointer(caller, f"{folder}/CLAUDE.md"),
        Switch(
            switch_path(caller), f"automatic runs of `recall synthesize`, every {EVERY} prompts"
        ),
    ]
    return [
        agent._replace(
            parts=([] if alone else agent.parts) + (parts if agent.name == "claude" else [])
        )
        for agent in agents
    ]


def _folder(caller: Caller, variable: str, default: str) -> str:
    return caller.absolute(caller.environment.get(variable) or default)


def _ownership(caller: Caller) -> Ownership:
    folders = [_folder(caller, "CLAUDE_CONFIG_DIR", "~/.claude"), _SHARED, _WINDSURF]
    return ownership.from_skills(caller, [caller.absolute(f"{each}/{_SKILL}") for each in folders])


def _skill(caller: Caller, folder: str) -> Copy:
    return Copy(caller, f"{folder}/{_SKILL}", _SKILL, "the skill that teaches the command line")


def _claude_parts(own: Ownership, folder: str) -> list[Part]:
    caller = own.caller
    return [
        Server(
            own,
            f"{_folder(caller, 'CLAUDE_CONFIG_DIR', '~')}/.claude.json",
            defaults=(("type", "stdio"),),
        ),
        Hook(own, f"{folder}/settings.json", "SessionEnd"),
        _skill(caller, folder),
        *(
            Copy(
                caller,
                f"{folder}/commands/{command}.md",
                f"{_COMMANDS}/{command}.md",
                f"/{command}",
            )
            for command in ("search-history", "synthesize")
        ),
    ]


def _opencode_servers(own: Ownership, folder: str) -> list[Server]:
    paths = _existing(f"{folder}/opencode.json", f"{folder}/opencode.jsonc")
    return [Server(own, path, "mcp", (("type", "local"),), is_one_list=True) for path in paths]


def _cline_servers(own: Ownership) -> list[Server]:
    """Cline's own folder, and those of its older editor extension."""
    caller = own.caller
    editors = _folder(caller, "XDG_CONFIG_HOME", "~/.config")
    if sys.platform == "darwin":
        editors = caller.absolute("~/Library/Application Support")
    extensions = [
        f"{editors}/{editor}/User/globalStorage/saoudrizwan.claude-dev"
        for editor in ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
    ]
    folders = _existing(f"{_folder(caller, 'CLINE_DIR', '~/.cline')}/data", *extensions)
    return [Server(own, f"{folder}/settings/cline_mcp_settings.json") for folder in folders]


def _existing(*paths: str) -> list[str]:
    """Those that exist, or else the first."""
    return [path for path in paths if os.path.exists(path)] or [paths[0]]
