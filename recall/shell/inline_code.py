"""Judging a program that a command spells out, as in `python -c` or a here-document."""

import re

# What writes files, or starts something else that could.
_WRITING = re.compile(
    r"""(?:\b|_)(?:
        (?i:write\w|append_?file|copy|rename|unlink|truncate|extract|save|(?:re)?gen(?:erate)?\b
            |spawn|popen|file_put)\w*\s*\(
        |(?:to_csv|to_json|rm|rmSync|cpSync|exec|execSync|system)\s*\(
        |(?:Bun|File|IO|tree)\.write|\w+\.main\(|os\.(?:replace|remove)
        |shutil|subprocess|child_process|fileinput|FileUtils|runpy
        |open\b[^\n]{0,200}?["'](?:[wax][bt+]*["']|r[bt]?\+|>)
    )""",
    re.VERBOSE,
)
_STRING = re.compile(r"""('{3}|"{3})(?s:.*?)\1|'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+["]""")
_LONGEST_KEYWORD = 24  # a mode or a module's name, in quotes
_LITERAL = r"""(?:'[^'$\n]*'|"[^"$\n]*")"""
_CONSTANT = re.compile(rf"\b(\w+) *= *(?:(?:pathlib\.)?Path\({_LITERAL}\)|{_LITERAL}) *(?:[;\n]|$)")


def _without_prose(string: re.Match[str]) -> str:
    """A long string is data, often the very code that is being edited."""
    if len(string[0]) <= _LONGEST_KEYWORD:
        return string[0]
    return "'$'" if "$" in string[0] else "'>'" if string[0][1] == ">" else "''"


def writes_unnamed(code: str) -> bool:
    """Whether it may write a file whose name does not stand in it."""
    code = _STRING.sub(_without_prose, code)
    constants = [
        name
        for name in set(_CONSTANT.findall(code))
        if len(re.findall(rf"\b{name} *[+/]?=(?!=)|\bfor\b.*\b{name}\b.* (?:in|of) ", code)) == 1
    ]
    named = "|".join([_LITERAL, *(rf"\b{name}\b" for name in constants)])
    to_named = (
        rf"(?:(?<![\w.])open|writeFile(?:Sync)?|\.write)\(\s*(?:{named})\s*,"
        rf"|(?:Path\((?:{named})\)|(?<![\w.])(?:{named}))\.(?:write_text|write_bytes|open)\("
    )
    return bool(_WRITING.search(re.sub(to_named, " ", code)))
