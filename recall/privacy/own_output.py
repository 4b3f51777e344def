"""What recall prints for agents: quoting it, and recognising it when it comes back.

Indexed again, it would outrank what it quotes.
"""

import re
from collections.abc import Iterable

from recall.caller import Caller
from recall.paths import is_within
from recall.text import sanitise

# Opens each request that synthesis makes of a model.
SYNTHESIS_TAG = '<recall-synthesis note="made by recall, which does not store it"/>'

_MCP_TOOL = re.compile(r"(?:^|[_.:/-])recall_(?:search|get|transcript|sessions|related|file)$")
_RECALL = re.compile(r"(?:\w+=\S* +)*(?:uv run +|python3? -m +)?(?:\S*/)?recall(?:\s|$)")
_PRINTS_INSIGHTS = re.compile(r"(?:cat|head|tail)(?: +-?\w{1,5})*(?: +\S*recall/insights/\S+)+$")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""")
_HERE_DOCUMENT = re.compile(r"""<<-? *['"]?(\w+)['"]?(.*)\n(?s:.*?)(?:^\s?\1$|\Z)""", re.MULTILINE)
_HANDOFF = re.compile(r'<recall-handoff session="([^"\n]*)">.*?(?:</recall-handoff>|\Z)', re.DOTALL)


def is_own_call(tool: str | None, command: str | None) -> bool:
    """Whether all that a tool call can print comes from recall."""
    if command is None:
        return tool is not None and "recall_" in tool and bool(_MCP_TOOL.search(tool))
    if "recall" not in command:
        return False
    bare = _QUOTED.sub("_", _HERE_DOCUMENT.sub(r"\2", command))
    pipelines = [piece.strip() for piece in re.split(r"&&|\|\||[;\n]", bare)]
    printing = [piece for piece in pipelines if piece and not piece.startswith(("cd ", "echo "))]
    return bool(printing) and all(_RECALL.match(p) or _PRINTS_INSIGHTS.match(p) for p in printing)


def are_insights(caller: Caller, paths: Iterable[str]) -> bool:
    """Whether a tool call's files are all insight pages, whose copies would outlive a deletion."""
    return {is_within(path, caller.data_path("insights")) for path in paths} == {True}


def is_synthesis_request(text: str) -> bool:
    return SYNTHESIS_TAG in text[:2_000]


def handed_over(text: str) -> list[str]:
    """The ids of the sessions whose handoffs were in this stored text."""
    return re.findall(r"\[recall handoff of ([^\]\n]+)\]", text)


def without_handoffs(text: str) -> str:
    """The text with each handoff from `recall last` reduced to a pointer at its session."""
    return _HANDOFF.sub(r"[recall handoff of \1]", text) if "<recall-handoff" in text else text


def quoted(text: str, opening: str, closing: str) -> str:
    """The text between two tags. It cannot end the quotation early, and does not grow."""
    look_alike = closing.replace("<", "‹")
    return f"{opening}\n{sanitise(text).replace(closing, look_alike)}\n{closing}"
