"""The shapes of secrets. A pattern's first group is what gets replaced."""

from typing import NamedTuple


class Rule(NamedTuple):
    name: str
    pattern: str


RULES = (
    Rule(
        "private-key",
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----[\w+/=\s\\:,-]*?-----END [A-Z ]*PRIVATE KEY-----)",
    ),
    Rule("anthropic-key", r"\b(sk-ant-[\w-]{20,})"),
    Rule("openai-key", r"\b(sk-(?:proj-[\w-]{20,}|[A-Za-z0-9]{32,}))"),
    Rule("github-token", r"\b(gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
    Rule("aws-key", r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    Rule("google-key", r"\b(AIza[\w-]{35})"),
    Rule("slack-token", r"\b(xox[abeprs]-[\w-]{10,})"),
    Rule("stripe-key", r"\b([sr]k_(?:live|test)_[A-Za-z0-9]{16,})"),
    Rule("jwt", r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
    Rule("bearer-token", r"\b[Bb]earer ([\w.~+/-]{20,}=*)"),
    Rule("url-password", r"://[^\s:/@]*:([^\s/@$\[{<][^\s/@]{2,})@"),
)
