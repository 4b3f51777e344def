"""Reading a model's answer. Nothing in it is trusted."""

import json
import re

import msgspec

from recall.ingest.own_output import SYNTHESIS_TAG
from recall.ingest.redaction import Redactor
from recall.insights.model import SynthesisError
from recall.insights.pages import KINDS, TITLE_WIDTH
from recall.text import one_line, sanitise

_MOST_INSIGHTS = 100
_LONGEST_TEXT = 3_000
# What could pass for recall's own block, or have a Markdown viewer fetch or run something.
_ACTIVE_MARKUP = re.compile(
    r"<(?=!--|(?:img|script|iframe|object|embed|link|style|svg|video|audio)\b[^<>]{0,500}=)"
    r"|!(?=\[[^\]\n]{0,500}\][(\[])",
    re.IGNORECASE,
)


class Proposal(msgspec.Struct):
    evidence: list[str]
    kind: str = ""
    title: str = ""
    text: str = ""
    updates: str = ""
    supersedes: str = ""
    related: list[str] = []

    @property
    def words(self) -> str:
        return f"# {self.title}\n\n{self.text}"


def parse(answer: str) -> list[Proposal]:
    """Models put fences, remarks and their thinking around the object; the last one counts."""
    starts = [match.start() for match in re.finditer(r'\{\s*"insights"\s*:', answer)]
    try:
        if not starts or SYNTHESIS_TAG in answer:
            raise ValueError('it holds no {"insights": [...]} of its own')
        items = json.JSONDecoder(strict=False).raw_decode(answer, starts[-1])[0]["insights"]
        given = [
            {name: value for name, value in item.items() if value is not None}
            for item in msgspec.convert(items, list[dict[str, object]])
        ]
        if len(given) > _MOST_INSIGHTS:
            raise ValueError(f"it has over {_MOST_INSIGHTS} insights")
        redactor = Redactor()
        return [_cleaned(item, redactor) for item in msgspec.convert(given, list[Proposal])]
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise SynthesisError(
            "the model's answer is malformed", "No insight was changed by it.", str(error)
        ) from error


def _cleaned(proposal: Proposal, redactor: Redactor) -> Proposal:
    def clean(text: str) -> str:
        plain: str = redactor.redact_value(sanitise(text).replace("＠", "@"))
        return _ACTIVE_MARKUP.sub(lambda mark: "&lt;" if mark[0] == "<" else "! ", plain).strip()

    proposal.kind = proposal.kind.strip().lower()
    proposal.title = one_line(clean(proposal.title), TITLE_WIDTH)
    text = clean(proposal.text)
    proposal.text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    if not (proposal.updates or (proposal.title and proposal.text and proposal.kind in KINDS)):
        raise ValueError(f"a new insight needs a title, a text and a kind: {', '.join(KINDS)}")
    return proposal
