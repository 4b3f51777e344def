"""What a typed query means. No text is a syntax error."""

import re
from itertools import pairwise
from typing import NamedTuple

from recall.errors import UsageError
from recall.store.database import Store
from recall.store.index import fulltext
from recall.store.index.fulltext import SYMBOL_NAMES, space_out

MAX_QUERY_LENGTH = 2_000
_MOST_TERMS = 24

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can
    could did do does doing for from had has have having he her here him his how i if in into is it
    its just me my of on or our s she should so some such t than that the their them then there
    these they this those to too us very was we were what when where which while who whom why will
    with would you your""".split()  # noqa: SIM905
)
_SYMBOLS_BY_NAME = {name: symbol for symbol, name in SYMBOL_NAMES.items()}
# The index holds stems, so `configurat*` alone misses `configuration`, which is `configur` there.
_ENDINGS = "g ng ing d ed e n on ion tion y ly ty ity t nt ent ce le ble".split()  # noqa: SIM905
_SENTENCE_MARKS = "?!.,;:"


class Query(NamedTuple):
    """All but `text` and `literal` are FTS5 expressions."""

    text: str
    terms: list[str]  # each adds to the score of what holds it
    required: list[str]  # a hit must match each
    phrase: str | None  # the whole query, word for word
    pairs: list[str]  # neighbouring terms, close to each other
    literal: str | None  # the query as typed, if its symbols tell it from the phrase


def parse(typed: str) -> Query:
    if len(typed) > MAX_QUERY_LENGTH:
        raise UsageError(
            f"the query has {len(typed):,} characters; the limit is {MAX_QUERY_LENGTH:,}. "
            "Keep its most distinctive part."
        )
    text = " ".join(typed.encode(errors="replace").decode().replace("\0", " ").split())
    words = [word for word in re.findall(r'(?:"[^"]*"|\S)+', text) if _tokens(word)]
    terms: list[str] = []
    required = []
    for word in words:
        choices = [choice for choice in re.findall(r'(?:"[^"]*"|[^|])+', word) if _tokens(choice)]
        either = " OR ".join(map(_expression, choices))
        if any(choice[0] == choice[-1] == '"' for choice in choices):
            required.append(either)
        tokens = _tokens(word)
        # Alone, `foo-bar` means just that. Among other words, its parts count too.
        if len(choices) == 1 and len(tokens) > 1 and (len(words) > 1 or not word.isascii()):
            terms += map(_quoted, _parts(tokens))
        if len(tokens) > 1 or tokens[0].lower() not in STOP_WORDS or word.endswith("*"):
            terms.append(either)
    terms = list(dict.fromkeys(terms or map(_expression, words)))
    if len(terms) > _MOST_TERMS:
        longest = sorted(terms, key=len)[-_MOST_TERMS:]
        terms = [term for term in terms if term in longest]
    plain = [term for term in terms if term[1:-1].isalnum()]
    bare = text.rstrip(_SENTENCE_MARKS)
    has_symbols = not "".join(
        w.rstrip("*") for w in bare.replace("|", " ").split()
    ).isalnum()  # operators aside
    return Query(
        text=text,
        terms=terms,
        required=required,
        phrase=_phrase(words, terms),
        pairs=[f"NEAR({one} {other}, 6)" for one, other in pairwise(plain)],
        literal=(bare.strip('"').lower() or None) if has_symbols else None,
    )


def _phrase(words: list[str], terms: list[str]) -> str | None:
    if len(words) == 1:
        return terms[-1]
    return " + ".join(f"{_quoted(w)}*" if w.endswith("*") else _quoted(w) for w in words) or None


def _tokens(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", space_out(text))


def _quoted(text: str) -> str:
    """Inside quotes, FTS5 takes nothing for an operator."""
    return '"{}"'.format(space_out(text).replace('"', " ").strip(_SENTENCE_MARKS))


def _expression(word: str) -> str:
    bare = word.strip(_SENTENCE_MARKS)
    if name := SYMBOL_NAMES.get(bare.lower()):
        return _quoted(name)
    if word.endswith("*"):
        prefix = word.rstrip("*")
        endings = _ENDINGS if len(prefix) > 3 and prefix[-2:].isalpha() and prefix.isascii() else ()
        return " OR ".join([f"{_quoted(prefix)}*", *(_quoted(prefix + end) for end in endings)])
    if bare.isalnum() and not bare.islower():
        humps = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", bare)
        if humps != bare:  # part of a longer name, or the same name in snake case
            return f"{_quoted(bare)}* OR {_quoted(humps)}"
    return _quoted(word)


def _parts(tokens: list[str]) -> list[str]:
    """Without stop words. The tokens of a script without spaces are characters, so are paired."""
    parts = []
    for token, following in pairwise([*tokens, ""]):
        if space_out(token) == token:
            parts += [token] if token.lower() not in STOP_WORDS else []
        elif space_out(following) != following:
            parts.append(token + following)
    return parts


def highlights(store: Store, query: Query) -> list[str]:
    """The stems to mark in a hit, for `snippets`. A prefix ends in `*`."""
    marked: list[str] = []
    for quoted, star in re.findall(r'"([^"]*)"(\*?)', " ".join(query.terms)):
        if quoted in _SYMBOLS_BY_NAME:
            marked.append(_SYMBOLS_BY_NAME[quoted])
        elif stems := fulltext.stems(store, quoted):
            marked += [*stems[:-1], stems[-1] + star]
    prefixes = tuple(stem[:-1] for stem in marked if stem.endswith("*"))
    return [s for s in dict.fromkeys(marked) if s.endswith("*") or not s.startswith(prefixes)]
