"""Times as people type and read them. Inside recall they are milliseconds since 1970, UTC."""

import re
import time
from typing import TYPE_CHECKING

from recall.caller import Caller
from recall.errors import UsageError

if TYPE_CHECKING:
    from datetime import UTC, date, timedelta
    from datetime import datetime as datetime
else:  # the same classes; up to Python 3.11, `datetime` first builds a slow copy of each
    from _datetime import UTC, date, datetime, timedelta

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "mo": 2592000, "y": 31536000}
_RELATIVE = (
    r"(\d+(?:\.\d+)?|an?|last|past) ?(mo(?:nths?)?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?"
    r"|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?|y(?:ears?)?)(?: ago)?"
)
_NAMED_MONTH_LAYOUTS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def now() -> int:
    return time.time_ns() // 1_000_000


def parse_span(caller: Caller, text: str | datetime) -> tuple[int, int]:
    """The first and last millisecond that the text names: a whole day, or one instant."""
    if isinstance(text, datetime):
        # `datetime.min` and `max` have no timestamp.
        instant = _milliseconds(
            caller,
            text.replace(year=2)
            if text.year == 1
            else min(text, datetime(9998, 1, 1, tzinfo=text.tzinfo)),
        )
        return instant, instant
    typed = " ".join(text.lower().split())
    if typed in ("today", "yesterday"):
        return day_span(caller, local(caller, now()).date() - timedelta(days=typed == "yesterday"))
    if typed == "now":
        return now(), now()
    try:
        if match := re.fullmatch(_RELATIVE, typed):
            count = float(match[1]) if match[1][0].isdigit() else 1
            unit = "mo" if match[2].startswith("mo") else match[2][0]
            instant = max(0, now() - round(count * _SECONDS[unit] * 1000))
            return instant, instant
        if match := re.fullmatch(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)", typed):
            return day_span(caller, date(int(match[1]), int(match[3]), int(match[4])))
        if re.match(r"\d{4}-?\d\d-?\d\d[t ]", typed):
            instant = _milliseconds(caller, datetime.fromisoformat(typed.upper()))
            return instant, instant
    except (ValueError, OverflowError) as error:
        raise UsageError(f"{text!r} is not a real time ({error}). Try 2026-01-11.") from error
    for layout in _NAMED_MONTH_LAYOUTS:
        try:
            return day_span(caller, datetime.strptime(re.sub(r"[-, ]+", " ", typed), layout).date())
        except (ValueError, OverflowError):
            continue
    raise UsageError(
        f"cannot read the time {text!r}. Use 24h, 7d, '3 hours ago', yesterday, "
        "or a date with the year first: 2026-01-11 or 2026-01-11T09:30."
    )


def day_span(caller: Caller, day: date) -> tuple[int, int]:
    midnight = datetime(day.year, day.month, day.day)
    return _milliseconds(caller, midnight), _milliseconds(caller, midnight + timedelta(days=1)) - 1


def _milliseconds(caller: Caller, moment: datetime) -> int:
    return round(moment.replace(tzinfo=moment.tzinfo or caller.zone).timestamp() * 1000)


def local(caller: Caller, moment: int) -> datetime:
    seconds, rest = divmod(moment, 1000)
    return (
        datetime.fromtimestamp(seconds, UTC)
        .astimezone(caller.zone)
        .replace(microsecond=rest * 1000)
    )


def iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")


def short(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%d %H:%M")
