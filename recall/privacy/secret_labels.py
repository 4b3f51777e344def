"""Finding the value that follows a secret's name, in configuration, code and prose.

RE2 finds a label and what links it to a value. The kind of name, the kind of link and the look of
the value then decide together: the looser the link, the more the value must look like a secret.
"""

import re
from collections.abc import Iterator
from typing import Any

from recall.privacy import secret_names, secret_values
from recall.privacy.secret_names import Kind

QUOTE = r"""\\*["'`]"""
# Printable ASCII and two-byte letters. Longer characters end a value: CJK text has no spaces.
_IN_WORD = r"(?:[!#-&(-\[\]-_a-~]|[\xc3-\xd4][\x80-\xbf])"
_CLOSE = rf"(?:{QUOTE})?(?:\]|\[\d*\]|\*\*?)?"
_GAP = r"(?:\s|\\+[nrt])"
_TYPE = r"(?:: ?(?:&(?:'static )?str|(?i:str|string|SecretStr|bytes)\??|\w+\[str\])| string)"
_WRAPPER = (
    r"(?:[bruN@]|(?:\[\]byte|Some|SecretStr|Secret|String::from|Buffer\.from|new String)\(|\[)"
)
_FIELD = (
    rf"(?i:type|sensitive|description|permissions|version){_CLOSE} *[:=] *"
    rf'(?:\\*"[^"\n]*"|\w+)'
)
FIELDS = rf"""(?:[\s"',:={{\\]|\\n|\d+\xe2\x86\x92|{_FIELD})"""
_FOR = r" (?:for|of|on|to|in|de|du|del|do|da|di|für|voor|для|от)(?: [^\s,;]+){1,4}?"
_IS = (
    r"(?:is|are|was|to|as|be|ist|lautet|es|est|é|è|är|er|jest|это|-|—|–|->|→)"
    r"(?: now| still| just| set to| changed to)?"
)
_IS_IN_CJK = r"(?:是|为|為|改为|改成|设为|设置为|は|が|を|는|은|가)(?:：|:|、)?"

# One group each, in the order of preference.
_LINKS = {
    "paired": rf"{FIELDS}+(?i:(?:parameter)?value|default){_CLOSE} *[:=] *"
    rf"|(?:{QUOTE})? --?(?:value|body|b)[ =]"
    rf"|</(?:key|name)>{_GAP}*<(?:string|value)>",
    "fallback": rf"(?:{QUOTE}[)\]]?)? ?(?:\|\||\?\?|\?:| or|\.unwrap_or\(|\.orElse\(|, default=) ?"
    rf"|:-|{QUOTE}\) \{{ ",
    "argument": rf"{QUOTE}, ?|\(|{_CLOSE} [=!]==? |\*{{0,2}} *\| *",
    "assigned": rf"{_CLOSE}{_TYPE}?[ \t]*(?::=|=>|(?:\?\??|\|\|)=|<-|[:=]|：|＝)(?:\*\*)?[ \t]*"
    rf"{_WRAPPER}??|(?:{QUOTE})?>(?:<!\[CDATA\[)?",
    "below": rf"(?: is)?{_CLOSE} ?(?:[:=]|：)(?:\*\*| [|>]-?| ?[(\[])?{_GAP}+(?:```\w*{_GAP}+)?"
    rf"|\n +- ",
    "told": rf"{_CLOSE}(?:(?:(?: is| was)?(?: [a-z]+ed)?{_FOR}| \([\w -]+\)| \d)?"
    rf"(?: {_IS}:?| ?:) +| ?{_IS_IN_CJK} ?| (?:от|для) [^\s!-~]+ )",
    "spaced": rf"(?:{QUOTE})?[ \t]+",
}
_VALUE = (
    rf"{_WRAPPER}?(\\*)(?:\"([^\"\n]{{0,8000}}?)\1\"|'([^'\n]{{0,8000}}?)\1'"
    rf"|`([^`\n]{{0,8000}}?)\1`)|(?:\*\*|“|‘|「|«\s?)?({_IN_WORD}+)"
).encode()
_LINE_START = rb"(?:^|\n|\\n|\xe2\x86\x92|[:-]\d+[:-]|\.[a-z]+:)[ \t\d:+#>-]*$"
_LINE_END = rb"[ \t]*(?:\r?\n|\\+[rn]|$)|[ \t]+#"
_NEVER = r"[^\x00-\xff]"
_IN_NAME = bytes(code for code in range(128) if chr(code).isalnum()) + b"_-."
_LOOK_BACK = 80


def pattern(label: str, value_start: str, *only: str) -> str:
    """A label, then any link or one of `only`. Each link keeps its group's number."""
    links = "|".join(
        f"({link if name in (only or _LINKS) else _NEVER})" for name, link in _LINKS.items()
    )
    return rf"{label}s?(?:[_A-Z\d-][\w-]*)?(?:{links})(?:{value_start})"


# Nearly all mentions are code or prose. These beginnings leave them to RE2.
ANY_VALUE = rf"""{QUOTE}[^\s"']|[^\s"'`\\:=|>]{_IN_WORD}{{3}}|\xe2\x80[\x9c\x98]|「"""
KEY_VALUE = (
    rf"(?:{QUOTE}|「|“)?[\w+/!@#$%&*.:-]*?"
    r"(?:\d[A-Za-z]+\d|[A-Za-z]\d\d|\d\d[A-Za-z]|[a-z][A-Z][A-Z][a-z]|[A-Z]{3}\d|[a-z]\d[A-Z])"
)
WORDS_VALUE = (
    rf"""{QUOTE}[^\s"']{{4}}|[a-z\d][\w!@#$%&*-]{{7,}}(?:[\s"'`\\]|$)"""
    r"|[A-Z][a-z]+[A-Z\d]\w+(?:\s|$)"
)
# Calls and commands that take a secret without naming it.
TAKES_SECRET = (
    r"jwt\.(?:sign|verify|encode|decode)|Fernet\(|[hH]mac|bcrypt|Hash::make|create_?"
    r"(?:super)?[uU]ser"
    r"|vault login"
)
_MIXED = r"[a-z][A-Z][A-Za-z]?\d[A-Za-z]|\d[a-z]+[A-Z]|\d[A-Z]+[a-z]+[A-Z\d]"
_CHOSEN = r"[A-Za-z]\d\d+[!@#$%&*_]|[A-Za-z][!@#]\d|[a-z]{4}\d{3}"
STRIKING = (
    rf"(?:(?i:secret|token|key|auth|pass)|[A-Z]=|{TAKES_SECRET})[^\n]*(?:{_MIXED})[^\n]*"
    rf"|(?:(?i:passw|, pass )|{TAKES_SECRET})[^\n]*(?:{_CHOSEN})[^\n]*"
)
STRIKING_HINT = rf"{_MIXED}|(?i:passw|, pass )|{TAKES_SECRET}"


def labelled(compiled: Any, text: bytes) -> Iterator[tuple[int, int]]:
    position = 0
    while match := compiled.search(text, position):
        label_end, link_end = match.span(match.lastindex)
        # A value that is turned down can hold the next label. Long ones are not read twice.
        position = max(link_end, match.end() - _LOOK_BACK)
        before = text[max(0, match.start() - _LOOK_BACK) : match.start()]
        stem = before.rstrip(_IN_NAME)
        if stem.endswith(b"\\") and stem != before:
            stem = before[: len(stem) + 1]
        name = before[len(stem) :] + text[match.start() : label_end][:_LOOK_BACK]
        link = list(_LINKS)[match.lastindex - 1]
        if link in ("told", "spaced", "below") or stem.endswith((b"API ", b"api ")):
            name = _with_qualifier(stem, name)
        if stem.endswith(b"[REDACTED:") or not secret_names.meaning(name)[0]:
            continue
        if value := re.compile(_VALUE).match(text, link_end):
            place = _Place(text, stem, name, link, text[label_end:link_end], value)
            position = max(position, value.end() - _LOOK_BACK)
            if place.holds_secret():
                position = max(position, place.end)
                yield place.start, place.end


def nearby(compiled: Any, text: bytes) -> Iterator[tuple[int, int]]:
    """Values that look so secret that any link to a name before them on their line will do."""
    word = re.compile(rb"(?<![\w+/.!@#$%^&*-])(?:[\w+/.-]{20,}=*|[\w!@#$%^&*;-]{8,})")
    lines = compiled.finditer(text)
    for match in (found for line in lines for found in word.finditer(text, *line.span())):
        if not re.search(rb"\d", match[0]):
            continue
        start = match.start()
        value = match[0].rstrip(b".;")
        before = text[max(0, start - _LOOK_BACK) : start]
        kind = Kind.KEY if secret_values.is_striking(Kind.KEY, value) else Kind.PASSWORD
        if before.endswith(b"\\") or not (
            kind is Kind.KEY or secret_values.is_striking(kind, value)
        ):
            continue
        line = re.split(rb"\n|\\n", before)[-1]
        own = re.search(rb"([\w-]+)(?:[\"'\\]* ?[:=] ?|(?<=-id) +)[\"'\\]*$", line)
        if (own and secret_names.is_about(own[1])) or re.search(rb"://\S*$|h1:$|base64,$", line):
            continue
        if kind is Kind.PASSWORD and re.search(rb" (?:in|on|for|at|from|of|by|user) $", line):
            continue
        names = re.findall(rb"(?<!REDACTED:)(?<![\w-])(?:(?i:public|host|cache) )?[\w-]+", line)
        kinds = {secret_names.meaning(name)[0] for name in names}
        is_variable = own and own[1].isupper() and line.endswith((b"=", b'="'))
        if (
            kinds & {Kind.PASSWORD}
            or re.search(TAKES_SECRET.encode(), line)
            or (kind is Kind.KEY and (any(kinds) or is_variable))
        ):
            yield start, start + len(value)


def _with_qualifier(stem: bytes, name: bytes) -> bytes:
    """In prose, a name is several words: `API key`, `public key`."""
    word = re.search(rb"[A-Za-z]+ $", stem[-20:])
    return word[0] + name if word and name.lower() in (b"key", b"token", b"secret") else name


class _Place:
    """A name, the `stem` of text before it, a link (`sign` is its text) and the value."""

    def __init__(
        self, text: bytes, stem: bytes, name: bytes, link: str, sign: bytes, found: re.Match[bytes]
    ) -> None:
        self.stem, self.name, self.link, self.sign = stem, name, link, sign
        self.start, self.end = found.span(found.lastindex or 0)
        self.is_quoted = found[5] is None
        self.is_variable = name.isupper() and sign == b"="
        value = text[self.start : self.end]
        if not self.is_quoted:
            value = self._without_what_follows(value)
        if stem.endswith(b";") and re.fullmatch(rb"\{.+\}", value):  # ODBC's quoting
            self.start, value = self.start + 1, value[1:-1] if re.search(rb"\d", value) else b""
        if re.search(rb"(?i)auth$|cred", name):  # a user's name may come first
            login = re.fullmatch(rb"[a-z][\w.-]{1,15}[:/]([^/]+)", value)
            if login and secret_values.is_unmistakable(Kind.PASSWORD, login[1]):
                self.name, self.start, value = b"password", self.start + login.start(1), login[1]
        self.value, self.end = value, self.start + len(value)
        self.after = text[self.end : self.end + _LOOK_BACK]

    def _without_what_follows(self, value: bytes) -> bytes:
        value = re.split(
            rb"[&;,][A-Za-z_][\w.-]*=|%26\w+=|,\w+\[\w+\]=|&amp;|&&|</|\]\]>|\*\*\W?$|;[A-Z][a-z]+$",
            value,
        )[0]
        if self.sign == b":-":
            return value.partition(b"}")[0]
        for _ in range(4):
            opener = {b")": b"(", b"]": b"[", b"}": b"{", b">": b"<"}.get(value[-1:])
            if value.endswith((b",", b";")) or (opener and opener not in value):
                value = value[:-1]
            elif value.endswith((b".", b"?", b"|")) and not value.endswith(b".."):
                value = value if self.is_variable else value[:-1]
        return value

    def holds_secret(self) -> bool:
        kind, is_doubtful = secret_names.meaning(self.name)
        value, link = self.value, self.link
        if kind is None or self._is_something_else(kind):
            return False
        is_prose = link in ("told", "spaced", "below") and not self._is_setting()
        if is_prose and re.fullmatch(rb"[a-z]+(?:_[a-z]+)+_?\d?", value):  # a name in code
            is_said = kind is Kind.PASSWORD and link != "below" and not self.is_quoted
            if not is_said or re.search(rb"pass|pw|_v?\d|\D$", value):
                return False
        if kind is not Kind.PASSWORD and (is_prose or is_doubtful or link == "argument"):
            is_id = re.fullmatch(secret_values.UUID + rb"|[0-9a-f]{40}", value)
            is_given = link == "told" or re.search(
                rb"(?i)\b(?:here|my|use|this)\b.{,20}$", self.stem
            )
            if is_id and kind is not Kind.SECRET and not (is_given or self.is_variable):
                return False
            is_clear = kind is Kind.SECRET and self.name.isupper() and not (is_prose or is_doubtful)
            if len(value) < 16 and not (is_clear or self.name.lower().startswith(b"cred")):
                return False
        if is_doubtful and link in ("argument", "spaced") and not self.name.isupper():
            return secret_values.is_striking(kind, value)
        if secret_values.is_unmistakable(kind, value):
            return True
        is_word = self.is_variable and kind is Kind.PASSWORD and value.isalpha()
        if (is_doubtful and not is_word) or not secret_values.is_chosen(kind, self.name, value):
            return False
        if kind is Kind.TOKEN:
            is_signing = self.is_quoted and re.search(rb"(?i)(?:session|jwt)\(\{\s*$", self.stem)
            return bool(self.is_variable or is_signing) and not value.isdigit()
        return self._is_told(kind) if is_prose else self._is_clearly_assigned()

    def _is_something_else(self, kind: Kind) -> bool:
        value, name = self.value, self.name
        if self.is_quoted and re.match(
            rb"[\s,]|\)[\s,;.]|\+(?:\s|.*\+$)", value
        ):  # the quote closed a string
            return True
        if not self.is_quoted:
            is_marked = self.sign.strip() in (b":-", b"|")  # a shell's default, a table's cell
            is_in_code = self.link in ("argument", "fallback") and not is_marked
            is_code = secret_values.is_code(value) and not (
                self.is_variable and re.fullmatch(rb"[\w.]+!|[A-Za-z]+\.[A-Z][a-z]+\d+", value)
            )
            is_option = name.startswith(b"--") and re.fullmatch(rb"\w+\.\w*\d[a-z]\w*", value)
            if is_in_code or (is_code and not is_option) or value.endswith(b":"):
                return True
            if self.link in ("spaced", "below") and re.match(rb"[-(\[<]|[\w.-]+=[^=]", value):
                return True
        if self.link == "argument" and self.sign.startswith((b"`", b'",', b"',")):
            is_list = self.stem.endswith((b'["', b"['", b"`")) and not name.startswith(b"-")
            if is_list and not secret_values.is_striking(kind, value):
                return True
        if re.search(rb"\barn:\S*$", self.stem):
            return True
        if self.link == "below" and b"=" in self.sign and not self.is_quoted:
            return True  # an empty variable, and the next line
        if self.link == "below" and b"- " in self.sign and not name.startswith(b"-"):
            return True
        if self.sign == b"(" and not re.search(rb"(?i)(?:^|\.|set_?|with_?)[a-z]+$|cred", name):
            return True
        if name.lower() in (b"pass", b"pwd") and not name.islower():  # test results, and $PWD
            return not self.stem.endswith(b";") and not self.sign.endswith(b"=")
        if name == b"pass" and self.link in ("told", "spaced", "below"):
            return True
        # A plain `key` is any dictionary's, and its value often a hash or an id.
        is_plain_key = kind is Kind.KEY and name.lower().rpartition(b".")[2] in (b"key", b"keys")
        return (
            is_plain_key
            and self.link != "told"
            and (not secret_values.looks_random(value) or value.islower() or len(value) < 24)
        )

    def _is_setting(self) -> bool:
        """`ENV NAME value`, `--name value` and their like, where a space assigns."""
        setters = rb"(?:\b(?:ENV|ARG|setenv|setx|set(?: -\w+)*)|#define) \"?$"
        return self.link == "spaced" and bool(
            self.name.startswith((b"-", b"requirepass", b"masterauth"))
            or (re.search(setters, self.stem) and re.search(rb"[_.]", self.name))
        )

    def _is_told(self, kind: Kind) -> bool:
        """Whether a sentence gives a password that is only letters, or only digits."""
        if kind is not Kind.PASSWORD or self.link != "told":
            return False
        if self.is_quoted:
            return b"_" not in self.value
        is_last = re.match(rb"[.,]?(?:\n|$)|[.,] | and ", self.after)
        is_own = re.search(rb"(?i)\b(?:my|our|the) (?:\w+ )?$", self.stem) and b" is" in self.sign
        is_word = re.fullmatch(rb"[a-z]{8,}|\d{6,}", self.value)
        return bool(is_last and is_own and is_word)

    def _is_clearly_assigned(self) -> bool:
        name, sign = self.name, self.sign
        if self.link == "argument":
            is_call = re.search(rb"\( ?\\*[\"']$", self.stem) and b"," in sign
            return bool(is_call and (name.isupper() or self.value.isalnum()))
        if name == b"pass":  # as opposed to "fail"
            return self.is_quoted and bool(re.search(rb"\buser", self.stem))
        if self.link == "spaced" and not self.is_quoted and name.startswith(b"-"):
            # In prose, an option is followed by the rest of its sentence.
            return len(self.value) > 7 and not re.search(rb"(?:s|ter|ent)$|^[A-Z]+$", self.value)
        if self.is_quoted or self.is_variable or self.link != "assigned" or b">" in sign[:2]:
            return True
        if sign == b"=" and (name.startswith(b"-") or self.stem.endswith((b"?", b"&", b";", b"="))):
            return True
        if sign == b"=" and re.search(rb"\w=[\w.-]+ $", self.stem):  # libpq's `user=a password=b`
            return True
        # Without quotes it may be a variable or a type, unless it is alone on a line of settings.
        is_name = re.fullmatch(rb"[A-Za-z]+(?:_[A-Za-z]+)+|[a-z]*(?:[A-Z][a-z]+){1,2}", self.value)
        is_statement = b" =" in sign and (b"." in name or self.stem.endswith((b"  ", b"\t")))
        is_first = re.search(_LINE_START + rb"|(?i:user(?:name)?|login|email): \S+ $", self.stem)
        is_alone = is_first and re.match(_LINE_END, self.after)
        return bool(is_alone and not is_name and not is_statement)
