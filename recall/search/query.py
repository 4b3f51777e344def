"""What a typed query means. No text is a syntax error."""

import re
from typing import NamedTuple

from recall.errors import UsageError
from recall.store.terms import space_out

MAX_QUERY_LENGTH = 2_000

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can
    could did do does doing for from had has have having he her here him his how i if in into is it
    its just me my of on or our s she should so some such t than that the their them then there
    these they this those to too us very was we were what when where which while who whom why will
    with would you your""".split()  # noqa: SIM905
)


class Term(NamedTuple):
    text: str  # as typed; if it is several tokens, they must be adjacent
    is_prefix: bool = False

    def expression(self) -> str:
        """As FTS5 reads it. Inside quotes, nothing is an operator."""
        quoted = space_out(self.text).replace('"', " ")
        return f'"{quoted}"{"*" if self.is_prefix else ""}'


class Query(NamedTuple):
    text: str
    terms: list[Term]  # any may match
    required: list[list[Term]]  # of each list, one must match


def parse(typed: str) -> Query:
    if len(typed) > MAX_QUERY_LENGTH:
        raise UsageError(
            f"the query has {len(typed):,} characters; the limit is {MAX_QUERY_LENGTH:,}. "
            "Keep its most telling part."
        )
    text = " ".join(typed.encode(errors="replace").decode().replace("\0", " ").split())
    terms, required = [], []
    for word in re.findall(r'(?:"[^"]*"|\S)+', text):
        choices = [
            choice for choice in re.findall(r'(?:"[^"]*"|[^|])+', word) if _has_token(choice)
        ]
        parsed = [Term(choice.strip('"*'), choice.endswith("*")) for choice in choices]
        terms += parsed
        if any(choice[0] == choice[-1] == '"' for choice in choices):
            required.append(parsed)
    telling = [
        term
        for term in terms
        if term.is_prefix or term.text.lower().strip("?.,!") not in STOP_WORDS
    ]
    return Query(text, list(dict.fromkeys(telling or terms)), required)


def _has_token(text: str) -> bool:
    return any(map(str.isalnum, text))


def any_of(terms: list[Term]) -> str:
    return f"({' OR '.join(term.expression() for term in terms)})"
