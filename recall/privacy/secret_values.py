"""Telling a secret from the code, references and placeholders that stand where secrets do.

Each check gets a value and the text just before it. Patterns are compiled on first use.
"""

import re

_REFERENCE = (
    rb"\$[{(]|\$[A-Za-z_]+$|\$[A-Z_][A-Z0-9_]*\b|\$\d$|[<{\[(]|\*\*|%[sdvq(]|%\w+%|#\{|\.\.\.|\xe2"
    rb"|[~.]*/[a-z.][\w./-]*$|[a-z]+://|env[:(.]|process\.env|os\.|@[a-z]+[(:/]"
)
_STAND_IN = (
    rb"(?i)\$\{|\{\{|\.\.\.|xxx|\*\*\*|redacted|placeholder|change[-_ ]?(?:me|this|it)"
    rb"|^(?:your|example|dummy|fake|mock|sample|replace|insert|enter)(?:\b|_)|[-_ ]here$"
)
_PLAIN_WORDS = frozenset(
    b"password passwd pass pwd pw secret token key string str text value true false null none nil "
    b"undefined required optional hidden empty test testing user username admin root guest "
    b"postgres mysql redis foo bar baz current new old input field number boolean".split()
)
_PASSWORD_NAME = rb"(?i:passw(?:or)?d|passphrase|(?:\b|_)(?:pass|pwd?))\W*(?:str\w*\W*)?$"
_KEY_NAME = rb"(?i)(?:api[_-]?key|client[_-]?secret|secret[_-]?key)\W*$"
_PUBLIC_NAME = (
    rb"(?i)(?:page|next|continuation|sync|cursor|public|publishable|cache|idempotency|gpg|\bold)"
    rb"[_-]?(?:token|key|keytoken|pwd)\W*$"
)
_IDENTIFIER = rb"[!&*@:$-]?[A-Za-z_]+\d{0,3}(?:(?:\??\.|->|::|[_/:-])+(?:[A-Za-z]+\d{0,3}|\d))*"
_SHORTEST_KEY = 12
# What may follow a secret's name, as in `API_KEY_PROD`.
STAGE = r"_(?:PROD|PRODUCTION|STAGING|DEV|TEST|LIVE|LOCAL|OLD|NEW|\d)"


def looks_random(value: bytes) -> bool:
    """Whether it changes between letters, capitals and digits more often than words do."""
    pieces = re.findall(rb"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    return len(pieces) >= 3 and sum(map(len, pieces)) < 3.2 * len(pieces) and _has_digit(value)


def is_typed_password(value: bytes, _: bytes = b"") -> bool:
    """For places where nothing but a password can stand."""
    return not (
        len(value) < 3
        or value.lower() in _PLAIN_WORDS
        or re.match(_REFERENCE, value)
        or (re.search(_STAND_IN, value) and not looks_random(value))
        or re.fullmatch(rb"[A-Z]+(?:_[A-Z]+)+|\W+", value)
    )


def is_url_password(value: bytes, _: bytes) -> bool:
    return is_typed_password(value) and not re.match(rb"(?i)\w*port/", value)


def is_paired_value(value: bytes, before: bytes) -> bool:
    """For a name and a value in fields of their own, as in a container's environment."""
    if not is_typed_password(value):
        return False
    if re.search(rb"PASSWORD(?:\W|\\n)*value\W*$", before):
        return len(value) >= 6 and not _names_a_password(value) and not re.search(rb"[(,]", value)
    return _is_key(value) and not _is_code(value)


def is_bearer_token(value: bytes, before: bytes) -> bool:
    if not is_typed_password(value):
        return False
    if re.search(rb"(?i)authorization\W+bearer $", before) and len(value) >= 20:
        return not value.lower().startswith((b"access", b"token", b"api"))
    return (len(value) >= 24 and value.isalnum()) or (_is_key(value) and not _is_code(value))


def is_random_key(value: bytes, _: bytes) -> bool:
    return len(value) >= 20 and looks_random(value)


def is_flag_value(value: bytes, before: bytes) -> bool:
    if value.startswith(b"-") or not is_typed_password(value):
        return False
    if not re.search(_PASSWORD_NAME, before):
        return _is_key(value)
    # In prose, the flag is followed by the rest of its sentence.
    word = re.fullmatch(rb"([A-Za-z]+)[.,:;)]*", value)
    if before.endswith(b", "):  # a variable in a list of arguments
        return False
    if before.endswith(b" ") and word:
        return len(word[1]) > 7 and not re.search(
            rb"^[A-Z]+$|(?:[ets]s|ed|ing|ion|ent|ter)$", word[1]
        )
    return True


def is_variable_value(value: bytes, before: bytes) -> bool:
    """For `NAME=value`, as in a `.env` file or a shell."""
    before = re.sub(STAGE.encode() + rb"(?==\W*$)", b"", before)
    is_quoted = before.endswith((b'"', b"'"))
    is_code = not is_quoted and re.match(rb"=|[\w.]+[(\[](?:.*[)\],;])?$|[A-Za-z_.]+[,)]$", value)
    if is_code or not is_typed_password(value) or re.search(_PUBLIC_NAME, before):
        return False
    if re.search(_PASSWORD_NAME, before):
        return not value.isdigit() or len(value) > 3
    if re.search(rb"(?:SECRET|TOKEN|(?:SECRET|API|ACCESS|PRIVATE)_?KEY)\W*$", before):
        return len(value) >= 8
    return len(value) >= 16 and looks_random(value)


def is_quoted_value(value: bytes, before: bytes) -> bool:
    """For `"name": "value"` and `name = "value"`."""
    if not is_typed_password(value) or re.search(_PUBLIC_NAME, before):
        return False
    if not re.search(_PASSWORD_NAME, before):
        is_opaque = re.search(_KEY_NAME, before) and re.fullmatch(rb"[\w+=-]{16,}", value)
        return _is_key(value) or bool(is_opaque and not re.search(_KEY_NAME, value))
    if re.search(rb"^\s|\s$|^[,+)]", value):  # the quote closed a string
        return False
    if _has_digit(value) and b" " not in value:
        return True
    if re.search(rb"\bpass\W*$", before):  # as opposed to "fail"
        return False
    # Labels, messages and field names.
    is_wording = not value.isascii() or re.match(rb"[A-Z][a-z]*(?: |:?$)", value)
    return len(value) >= 6 and not is_wording and not _names_a_password(value)


def is_bare_value(value: bytes, before: bytes) -> bool:
    """For `name: value` and `name=value` without quotes, which is also how code looks."""
    if value.endswith((b"(", b"[")) or value.startswith(b"=") or not is_typed_password(value):
        return False
    if re.search(_PUBLIC_NAME, before):
        return False
    if not re.search(_PASSWORD_NAME, before):
        return _is_key(value) and not re.fullmatch(_IDENTIFIER, value) and not _is_code(value)
    is_code = re.match(rb"[A-Za-z_]\w*(?:\.|->|::)[A-Za-z_]|(?i:pass|pw)[a-z_]*\d$", value)
    return len(value) >= 6 and not is_code and not re.fullmatch(rb"[\d.]+(?:%|m?s)|\d+/\d+", value)


def is_setting_value(value: bytes, before: bytes) -> bool:
    """For a password in a connection string, or alone on a line of YAML or INI."""
    is_code = re.search(rb"(?i:hash)|[(\[]|\w\.[a-z]|[,;:){]$|^(?:[A-Z][a-z]+){1,2}\W?$|^&", value)
    is_name = _names_a_password(value) or re.fullmatch(rb"[a-z]+(?:Token|Key|Secret)", value)
    return len(value) >= 6 and is_typed_password(value, before) and not (is_code or is_name)


def _names_a_password(value: bytes) -> bool:
    """Like `newPassword`, and unlike `SuperSecretPassword`."""
    return b"pass" in value.lower() and b"secret" not in value.lower()


def _is_code(value: bytes) -> bool:
    """Like `base64.decode` or `Ed25519PrivateKey`, whose digits make them look like keys."""
    name = rb"[a-z][a-z_]+\d*(?:\.[A-Za-z_]+)+|[\w.]*(?:Key|Token|Secret|Credential)[A-Za-z]*"
    return bool(re.fullmatch(name, value))


def _is_key(value: bytes) -> bool:
    if len(value) < _SHORTEST_KEY or re.search(rb"\s", value) or not value.isascii():
        return False
    is_wordy = re.fullmatch(_IDENTIFIER, value) and not re.search(rb"\d\d", value)
    has_letter = value.lower() != value.upper()
    return (_has_digit(value) and has_letter and not is_wordy) or _has_mixed_case(value)


def _has_mixed_case(value: bytes) -> bool:
    pieces = re.findall(rb"[A-Z]?[a-z]+|[A-Z]+", value)
    return len(pieces) >= 7 and sum(map(len, pieces)) < 3 * len(pieces) and value.isalnum()


def _has_digit(value: bytes) -> bool:
    return bool(re.search(rb"\d", value))
