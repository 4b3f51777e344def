"""Recognising recall's own output in a transcript. Indexed, it would outrank what it quotes."""

import re

_MCP_TOOL = re.compile(r"(?:^|[_.:/-])recall_(?:search|get|transcript|sessions|related|file)$")
_RECALL = re.compile(r"(?:\w+=\S* +)*(?:uv run +|python3? -m +)?(?:\S*/)?recall(?:\s|$)")
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""")
_HANDOFF = re.compile(r'<recall-handoff session="([^"\n]*)">.*?(?:</recall-handoff>|\Z)', re.DOTALL)


def is_own_call(tool: str | None, command: str | None) -> bool:
    """Whether all that a tool call can print comes from recall."""
    if command is None:
        return tool is not None and "recall_" in tool and bool(_MCP_TOOL.search(tool))
    if "recall" not in command:
        return False
    pipelines = [piece.strip() for piece in re.split(r"&&|\|\||[;\n]", _QUOTED.sub("_", command))]
    printing = [piece for piece in pipelines if piece and not piece.startswith(("cd ", "echo "))]
    return bool(printing) and all(map(_RECALL.match, printing))


def handed_over(text: str) -> list[str]:
    """The ids of the sessions whose handoffs were in this stored text."""
    return re.findall(r"\[recall handoff of ([^\]\n]+)\]", text)


def without_handoffs(text: str) -> str:
    """The text with each handoff from `recall last` reduced to a pointer at its session."""
    return _HANDOFF.sub(r"[recall handoff of \1]", text) if "<recall-handoff" in text else text
