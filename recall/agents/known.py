"""The agents that set-up can connect, and where each keeps its settings."""

import os
import shutil
import sys
from typing import NamedTuple

from recall.agents.parts import Copy, Hook, Part, Pointer, Server, Switch
from recall.errors import UsageError
from recall.insights.trigger import EVERY, switch_path

_SKILL = "skills/recall-past-sessions/SKILL.md"
_COMMANDS = "packaging/claude-plugin/commands"
_ALIASES = {"claude-code": "claude", "gemini-cli": "gemini", "cursor-agent": "cursor"}


class Agent(NamedTuple):
    name: str
    title: str
    signs: list[str]  # its folder and its commands; none if it is connected only by name
    parts: list[Part]

    @property
    def is_installed(self) -> bool:
        return any(
            os.path.isdir(sign) if "/" in sign else shutil.which(sign) for sign in self.signs
        )


def all_agents() -> list[Agent]:
    claude = _folder("CLAUDE_CONFIG_DIR", "~/.claude")
    codex = _folder("CODEX_HOME", "~/.codex")
    cursor = os.path.expanduser("~/.cursor")
    opencode = os.path.join(_folder("XDG_CONFIG_HOME", "~/.config"), "opencode")
    pi = _folder("PI_CODING_AGENT_DIR", "~/.pi/agent")
    gemini = os.path.join(_folder("GEMINI_CLI_HOME", "~"), ".gemini")
    windsurf = os.path.expanduser("~/.codeium/windsurf")
    shared_skill = _skill(os.path.expanduser("~/.agents"))

    def agent(name: str, title: str, signs: list[str], *servers: Server) -> Agent:
        return Agent(name, title, signs, [*servers, shared_skill])

    return [
        Agent("claude", "Claude Code", [claude, "claude"], _claude_parts(claude)),
        agent("codex", "Codex", [codex, "codex"], Server(f"{codex}/config.toml", "mcp_servers")),
        agent("cursor", "Cursor", [cursor, "cursor", "cursor-agent"], Server(f"{cursor}/mcp.json")),
        agent("opencode", "OpenCode", [opencode, "opencode"], *_opencode_servers(opencode)),
        # Without this, pi offers the tools only to scripts.
        agent("pi", "pi", [pi, "pi"], Server(f"{pi}/mcp.json", defaults=(("exposure", "direct"),))),
        agent("gemini", "Gemini CLI", [gemini, "gemini"], Server(f"{gemini}/settings.json")),
        agent("cline", "Cline", [], *_cline_servers()),
        Agent(
            "windsurf", "Windsurf", [], [Server(f"{windsurf}/mcp_config.json"), _skill(windsurf)]
        ),
    ]


def named(typed: list[str]) -> list[Agent]:
    agents = {agent.name: agent for agent in all_agents()}
    names = [_ALIASES.get(name, name) for name in " ".join(typed).lower().replace(",", " ").split()]
    if unknown := [name for name in names if name not in agents]:
        raise UsageError(f"there is no agent {unknown[0]!r}. Choose from {', '.join(agents)}.")
    return [agents[name] for name in dict.fromkeys(names)]


def with_synthesis(agents: list[Agent], *, alone: bool = False) -> list[Agent]:
    """The same agents, with the parts that spend the user's tokens added to Claude Code's."""
    folder = _folder("CLAUDE_CONFIG_DIR", "~/.claude")
    parts: list[Part] = [
        Hook(f"{folder}/settings.json", "UserPromptSubmit"),
        Pointer(f"{folder}/CLAUDE.md"),
        Switch(switch_path(), f"automatic runs of `recall synthesize`, every {EVERY} prompts"),
    ]
    return [
        agent._replace(parts=([] if alone else agent.parts) + parts * (agent.name == "claude"))
        for agent in agents
    ]


def _folder(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))


def _skill(folder: str) -> Copy:
    return Copy(f"{folder}/{_SKILL}", _SKILL, "the skill that teaches the command line")


def _claude_parts(folder: str) -> list[Part]:
    return [
        Server(f"{_folder('CLAUDE_CONFIG_DIR', '~')}/.claude.json", defaults=(("type", "stdio"),)),
        Hook(f"{folder}/settings.json", "SessionEnd"),
        _skill(folder),
        *(
            Copy(f"{folder}/commands/{command}.md", f"{_COMMANDS}/{command}.md", f"/{command}")
            for command in ("search-history", "synthesize")
        ),
    ]


def _opencode_servers(folder: str) -> list[Server]:
    paths = _existing(f"{folder}/opencode.json", f"{folder}/opencode.jsonc")
    return [Server(path, "mcp", (("type", "local"),), is_one_list=True) for path in paths]


def _cline_servers() -> list[Server]:
    """Cline's own folder, and those of its older editor extension."""
    editors = _folder("XDG_CONFIG_HOME", "~/.config")
    if sys.platform == "darwin":
        editors = os.path.expanduser("~/Library/Application Support")
    extensions = [
        f"{editors}/{editor}/User/globalStorage/saoudrizwan.claude-dev"
        for editor in ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
    ]
    folders = _existing(f"{_folder('CLINE_DIR', '~/.cline')}/data", *extensions)
    return [Server(f"{folder}/settings/cline_mcp_settings.json") for folder in folders]


def _existing(*paths: str) -> list[str]:
    """Those that exist, or else the first."""
    return [path for path in paths if os.path.exists(path)] or [paths[0]]
