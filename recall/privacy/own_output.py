"""What recall prints for agents: quoting it, and recognising it when it comes back.

Quoted text must not act: a character that would is replaced by one look-alike, so that budgets
hold. And indexed again, a quotation would outrank what it quotes.
"""

import re
from collections.abc import Iterable
from functools import cache

from recall.caller import Caller
from recall.paths import is_within
from recall.text import sanitise

# Opens each request that synthesis makes of a model.
SYNTHESIS_TAG = '<recall-synthesis note="made by recall, which does not store it"/>'

# Patterns are compiled on use, since every search imports this module.
_MCP_TOOL = r"(?:^|[_.:/-])recall_(?:search|get|transcript|sessions|related|file)$"
_RECALL = r"(?:\w+=\S* +)*(?:uv run +|python3? -m +)?(?:\S*/)?recall(?:\s|$)"
_PRINTS_INSIGHTS = r"(?:cat|head|tail)(?: +-?\w{1,5})*(?: +\S*recall/insights/\S+)+$"
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
_HERE_DOCUMENT = r"""(?m)<<-? *['"]?(\w+)['"]?(.*)\n(?s:.*?)(?:^\s?\1$|\Z)"""
_HANDOFF = r'(?s)<recall-handoff session="([^"\n]*)">.*?(?:</recall-handoff>|\Z)'

LEGEND = "＠, ＄, ！ and ‹ stand for the plain signs, which your client would act on."

# What clients act on in a prompt. Gemini CLI looks for a file after any `@`, even in an address,
# and takes part of a name. Codex loads `$skill`, and OpenCode and Claude Code run !`command`.
_LIVE_IN_PROMPT = (
    r"@(?=[^ \t\n])|(?<=@)@|!(?=`)|(?<=```)!"
    r"|\$(?=[a-z][a-z0-9:-]+(?![A-Za-z0-9_:-])|[\w:-]+\]\s*\()"
)
# No client expands a tool's result, so code stays there. What names a file might be passed on.
_CODE = (
    r"""(?<=\w)@(?=\w)|@@|\$@|(?<=from ["'])@|@[\w.]+\(|^[ \t+-]*@[A-Za-z_][\w.]*$"""
    r"|@[\w-]++(?:/[\w-]++)*+(?!/|\.\w)"
)
_LIVE_IN_RESULT = rf"(?m)(?P<code>{_CODE})|@(?=\S)|(?<!\S)!(?=`)|(?<=```)!"

# Tags are matched after `<`, in lower case and without invisible characters.
_OWN_TAG = r"\s*+/?\s*+recall[\s_-]*(?:handoff|history|synthesis)"
_ROLES = (
    "history|system|developer|user|human|assistant|instructions|skill|thinking|invoke|parameter"
)
_CLIENT_TAG = (
    r"system[\s_-]*reminder|antml:|(?:local-)?command-|bash-|task-notif|ide_|tool[_-]"
    r"|function_|turn_|environment_|user[_-](?:instr|prompt|query|shell|action)|\w+_instructions"
    r"|(?:session|hook)_context|persisted-output|(?:start|end)_of_turn"
)
_CLOSING_TAG = rf"\s*/\s*(?:(?:recall|{_ROLES})\b|{_CLIENT_TAG})"
_TAG = rf"{_OWN_TAG}|{_CLOSING_TAG}|\s*system-reminder|{_CLIENT_TAG}|\|\w"
_OPENING_ROLE = rf"(?:{_ROLES})(?:\s*>|\s+[\w-]+=)"  # but `List<User>` is code

# How recall's own headings and notes begin.
_OWN_LINES = (
    r"\[\w+ #\d|#\d+ +(?:user|assistant|task|summary|thinking|tool_|note|commit|system)|-- rewound"
    r"|note:|more: *recall|recall: |all of it:|\((?:and )?[\d,]+ (?:more|messages? left out)\)"
)
_LINE_START = r"(?:^|(?<=[\u2028\u2029]))(?:[^\S\n]|[\xad\u200b-\u200f\u2060\ufeff])*+"


def is_own_call(tool: str | None, command: str | None) -> bool:
    """Whether all that a tool call can print comes from recall."""
    if command is None:
        return tool is not None and "recall_" in tool and bool(re.search(_MCP_TOOL, tool))
    if "recall" not in command:
        return False
    bare = re.sub(_QUOTED, "_", re.sub(_HERE_DOCUMENT, r"\2", command))
    pipelines = [piece.strip() for piece in re.split(r"&&|\|\||[;\n]", bare)]
    printing = [piece for piece in pipelines if piece and not piece.startswith(("cd ", "echo "))]
    return bool(printing) and all(
        re.match(_RECALL, p) or re.match(_PRINTS_INSIGHTS, p) for p in printing
    )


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
    return re.sub(_HANDOFF, r"[recall handoff of \1]", text) if "<recall-handoff" in text else text


def quoted(text: str, opening: str, closing: str, *, is_prompt: bool = True) -> str:
    """The text between two tags, `inert`."""
    return f"{opening}\n{inert(text, is_prompt=is_prompt)}\n{closing}"


def quoted_file(content: str, opening: str, closing: str) -> str:
    """For a tool's result: every byte stays, but for recall's own tags."""
    return f"{opening}\n{_without_tags(content, _OWN_TAG, _OWN_TAG)}\n{closing}"


def inert(text: str, *, is_prompt: bool = True) -> str:
    """The text with no mention, command or client's tag. It must not be cut or joined afterwards.

    A prompt is whatever may be piped or pasted into an agent, rather than returned by a tool.
    """
    text = _without_tags(sanitise(text), _TAG, f"{_TAG}|{_OPENING_ROLE}")
    if not is_prompt:
        return re.sub(_LIVE_IN_RESULT, lambda match: match["code"] or _wide(match), text)
    if any(sign in text for sign in "@$!"):
        text = re.sub(_LIVE_IN_PROMPT, _wide, text)
    return re.sub(r"\A[\s\ufeff]*[/!]", _wide, text)


def unposed(text: str, *, has_sections: bool = False) -> str:
    """Stored text with no line that could pass for recall's own, once recall's are around it."""
    starts = _OWN_LINES + (r"|##[^\S\n]" if has_sections else "")
    return re.sub(f"(?im){_LINE_START}(?:{starts})", _wide, sanitise(text))


def restored(text: str) -> str:
    """What an agent has copied from a quotation, with the signs that names and code hold."""
    return text.replace("＠", "@").replace("＄", "$").replace("！`", "!`")


def _wide(match: re.Match[str]) -> str:
    """The match, with its first sign in full width."""
    return re.sub(r"[!-/:-@\[]", lambda sign: chr(ord(sign[0]) + 0xFEE0), match[0], count=1)


def _without_tags(text: str, after_word: str, elsewhere: str) -> str:
    def replaced(match: re.Match[str]) -> str:
        name = match[1]
        if not (name.isascii() and name.isprintable()):
            from unicodedata import category, normalize

            name = "".join(c for c in normalize("NFKC", sanitise(name)) if category(c) != "Cf")
            name = "".join("-" if category(c) == "Pd" else c for c in name)
        tags = after_word if text[match.start() - 1 : match.start()].isalnum() else elsewhere
        name = name.lower()
        # Compiling the pattern takes 2 ms, and most tags hold none of its words.
        may_be = name.startswith("|") or any(word in name for word in _words_of(tags))
        return "‹" if may_be and re.match(tags, name) else match[0]

    has_any = "<" in text or "＜" in text  # compiling costs more than all else here
    return re.sub(r"[<＜](?=([^<＜>]*>?))", replaced, text) if has_any else text


@cache
def _words_of(pattern: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", pattern))
