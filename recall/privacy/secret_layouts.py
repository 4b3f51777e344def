"""Finding secrets by where they stand: in a column, a cookie, a manifest, a call or an output.

Each finder gets its rule's compiled pattern, which says where to look, and yields spans.
"""

import binascii
import re
from collections.abc import Iterator
from typing import Any

from recall.privacy import secret_names, secret_values
from recall.privacy.secret_names import Kind

Spans = Iterator[tuple[int, int]]

_LINE_NUMBER = rb"(?: *\d+(?:\xe2\x86\x92|\t))?"
_LOGIN_COOKIE = rb"(?i)sess|sid$|auth|token|jwt|remember|login|logged|identity|secret|[cx]srf"
_LONGEST_HEADER = 400


def decoded(value: bytes) -> bytes:
    """The bytes that base64 stands for, or none."""
    try:
        return binascii.a2b_base64(value.rstrip(b"=") + b"==")
    except ValueError:
        return b""


def is_basic_login(value: bytes, _: bytes) -> bool:
    login = decoded(value).decode(errors="replace")
    return ":" in login and login.isprintable() and "\ufffd" not in login


def bare_values(text: bytes, start: int = 0, end: int | None = None) -> Spans:
    """In the output of something that prints a secret, the lines that hold only a value."""
    alone = re.compile(rb'(?m)^%b[ \t]*"?([!#-~]{6,})"?\r?$' % _LINE_NUMBER)
    for line in alone.finditer(text, start, len(text) if end is None else end):
        value = line[1]
        is_other = re.match(rb"[A-Za-z_]\w*=[^=]|</?[a-z_-]+>|.*:$", value)
        is_chosen = value == text.strip() and secret_values.is_chosen(Kind.PASSWORD, b"", value)
        if not is_other and (is_chosen or secret_values.is_unmistakable(Kind.PASSWORD, value)):
            yield line.span(1)


def after_prompt(pattern: Any, text: bytes) -> Spans:
    """In a pasted terminal, the line after a command that prints a secret."""
    for match in pattern.finditer(text):
        if secret_values.prints_secret(match[1].decode(errors="replace")):
            yield from bare_values(text, *match.span(2))


def cookies(pattern: Any, text: bytes) -> Spans:
    for match in pattern.finditer(text):
        for pair in re.compile(rb"([\w.-]+)(?:=([\w%.+/=:|~-]+))?").finditer(text, *match.span(1)):
            is_login = re.search(_LOGIN_COOKIE, pair[1])
            check = secret_values.is_unmistakable if is_login else secret_values.is_striking
            if pair[2] and check(Kind.TOKEN, pair[2]):
                yield pair.span(2)


def login_arguments(pattern: Any, text: bytes) -> Spans:
    """In a call that logs in, the password among the strings that follow the user."""
    for match in pattern.finditer(text):
        strings = re.compile(rb""", *\\*["']([^"'\\]*)\\*["'](?= *[,)\]])""")
        found = list(strings.finditer(text, *match.span(1)))
        is_database = re.match(rb"(?i)mysql|pdo|getconn|sequelize", match[0])
        if is_database:  # the address, the user and the password
            found = found[1:2]
        elif match[0].startswith(b"create_"):  # an email address may come between
            found = found[-1:]
        for string in found[:1]:
            if secret_values.is_unmistakable(Kind.PASSWORD, string[1]) or (
                is_database and secret_values.is_chosen(Kind.PASSWORD, b"", string[1])
            ):
                yield string.span(1)


def inserted_values(pattern: Any, text: bytes) -> Spans:
    """In SQL's INSERT, the strings that go into a column with a secret's name."""
    cell = rb"\s*+(?:'([^'\n]*)'|\w+\([^()]*\)|[^,'()]*+)\s*+(?:,|(\))(?:\s*,\s*\()?)"
    for match in pattern.finditer(text):
        kinds = [_column_kind(name.strip()) for name in match[1].split(b",")]
        position, column = match.end(), 0
        while column < len(kinds) and (found := re.compile(cell).match(text, position)):
            kind = kinds[column]
            if kind and found[1] and secret_values.is_unmistakable(kind, found[1]):
                yield found.span(1)
            if found[0].endswith(b")"):
                break
            position, column = found.end(), 0 if found[2] else column + 1


def _column_kind(name: bytes) -> Kind | None:
    kind, is_doubtful = secret_names.meaning(name)
    return None if kind is Kind.KEY or is_doubtful else kind


def manifest_values(pattern: Any, text: bytes) -> Spans:
    """In the data of a Kubernetes Secret, what looks like a secret whatever its name is."""
    entry = re.compile(rb"""(?m)%b +([\w.-]+): ["']?([^\s"']+)""" % _LINE_NUMBER)
    block = re.compile(rb"(?m)^(%b *)(data|stringData):\r?\n" % _LINE_NUMBER)
    for document in re.finditer(rb"(?s).+?(?:---\r?\n|\Z)", text):
        if not pattern.search(document[0]):
            continue
        for data in block.finditer(text, *document.span()):
            position = data.end()
            while (pair := entry.match(text, position)) and pair.start(1) - position > len(data[1]):
                if _is_secret_entry(pair[1], pair[2], data[2]):
                    yield pair.span(2)
                position = text.find(b"\n", pair.end()) + 1 or len(text)
        for data in re.compile(rb'"(data|stringData)": ?\{[^{}]*').finditer(text, *document.span()):
            for pair in re.compile(rb'"([\w.-]+)": ?"([^"]+)"').finditer(text, *data.span()):
                if _is_secret_entry(pair[1], pair[2], data[1]):
                    yield pair.span(2)


def _is_secret_entry(name: bytes, value: bytes, section: bytes) -> bool:
    if secret_names.is_about(name) and not re.search(rb"(?i)ur[il]$", name):
        return False
    if name.endswith((b".crt", b".pub")) or not secret_values.is_typed_password(value):
        return False
    plain = decoded(value).strip() if section == b"data" else value
    return (len(plain) >= 12 and not plain.isascii()) or secret_values.is_unmistakable(
        Kind.TOKEN, plain
    )


def columns(pattern: Any, text: bytes) -> Spans:
    """In CSV, Markdown and SQL clients' tables, the cells below a secret's name."""
    position = 0
    while match := pattern.search(text, position):
        earliest = max(0, match.start() - _LONGEST_HEADER)
        start = text.rfind(b"\n", earliest, match.start() + 1) + 1
        position = text.find(b"\n", match.end() - 1) + 1 or len(text)
        header = text[start:position] if position - start < _LONGEST_HEADER else b""
        separator = max(b"|,;\t", key=header.count).to_bytes()
        names = [header[a:b] for a, b in _cells(header, separator)]
        if not all(re.fullmatch(rb"[\w ./()#\x80-\xff-]{0,40}", name) for name in names):
            continue
        kinds = list(map(_column_kind, names))
        while len(names) > 1 and any(kinds) and position < len(text):
            end = text.find(b"\n", position) + 1 or len(text)
            row = text[position:end]
            cells = _cells(row, separator)
            if len(cells) == len(kinds):
                for kind, (a, b) in zip(kinds, cells, strict=True):
                    value = row[a:b]
                    is_secret = kind and secret_values.is_unmistakable(kind, value)
                    if is_secret and not secret_values.is_code(value):
                        yield position + a, position + b
            elif not re.fullmatch(rb"[-+=|: ]+\s*", row):
                break
            position = end


def _cells(row: bytes, separator: bytes) -> list[tuple[int, int]]:
    """The span of each cell's content."""
    spans, position = [], re.match(_LINE_NUMBER, row).end()  # type: ignore[union-attr]
    cell = re.compile(rb' *"[^"]*"(?=[%b\r\n]|$)|[^%b]*' % (separator, separator))
    while position <= len(row) and (found := cell.match(row, position)):
        content = found[0].strip().strip(b'"`').removeprefix(b"**").removesuffix(b"**")
        start = position + found[0].find(content)
        spans.append((start, start + len(content)))
        position = found.end() + 1
    return spans
