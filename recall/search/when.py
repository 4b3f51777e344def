"""Times mentioned in a query, as in "the crash from two weeks ago". They favour, never filter."""

import re

from recall import times
from recall.store import sessions
from recall.store.database import Store

_DAY = 86_400_000
_DAYS = {"day": 1, "week": 7, "weekend": 7, "month": 30, "year": 365}
_COUNTS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CUES = {"yesterday", "ago", "last", "past"}
_UNIT = "(day|weekend|week|month|year)s?"
_COUNT = rf"(\d{{1,3}}|{'|'.join(_COUNTS)})"
_MENTION = rf"\byesterday\b|\b{_COUNT} {_UNIT} ago\b|\b(?:last|past) (?:{_COUNT} )?{_UNIT}\b"


def sessions_meant(store: Store, text: str) -> set[int]:
    """The sessions that were going on at the time that the text mentions, if it does."""
    text = text.lower()
    match = not _CUES.isdisjoint(re.findall(r"\w+", text)) and re.search(_MENTION, text)
    if not match:
        return set()
    if match[2]:
        # People round: "two weeks ago" is within half a week or so.
        middle, slack = _count(match[1]) * _DAYS[match[2]], max(1, _DAYS[match[2]] / 2)
        oldest, newest = middle + slack, middle - slack
    elif match[4]:
        oldest, newest = (_count(match[3] or "a") + 0.5) * _DAYS[match[4]], 0
    else:
        oldest, newest = 2, 0

    def counted_back_from(moment: int) -> set[int]:
        return sessions.during(store, round(moment - oldest * _DAY), round(moment - newest * _DAY))

    # After a break, "last week" is the last week of work.
    return counted_back_from(times.now()) or counted_back_from(sessions.latest_time(store))


def _count(word: str) -> int:
    return int(word) if word.isdigit() else max(1, _COUNTS.index(word))
