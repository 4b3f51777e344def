"""Times as people type and read them. Days are local."""

import re
import time

from recall.errors import UsageError

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "mo": 2592000, "y": 31536000}
_RELATIVE = (
    r"(\d+(?:\.\d+)?|an?|last|past) ?(mo(?:nths?)?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?"
    r"|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?|y(?:ears?)?)(?: ago)?"
)
_NAMED_MONTH_LAYOUTS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def now() -> int:
    return time.time_ns() // 1_000_000


def parse_span(text: str) -> tuple[int, int]:
    """The first and last millisecond that the text names: a whole day, or one instant."""
    from datetime import date, datetime, timedelta

    def whole(day: date) -> tuple[int, int]:
        midnight = datetime(day.year, day.month, day.day)
        following = midnight + timedelta(days=1)
        return round(midnight.timestamp() * 1000), round(following.timestamp() * 1000) - 1

    typed = " ".join(text.lower().split())
    if typed in ("today", "yesterday"):
        return whole(date.today() - timedelta(days=typed == "yesterday"))
    if typed == "now":
        return now(), now()
    try:
        if match := re.fullmatch(_RELATIVE, typed):
            count = float(match[1]) if match[1][0].isdigit() else 1
            unit = "mo" if match[2].startswith("mo") else match[2][0]
            instant = max(0, now() - round(count * _SECONDS[unit] * 1000))
            return instant, instant
        if match := re.fullmatch(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)", typed):
            return whole(date(int(match[1]), int(match[3]), int(match[4])))
        if re.match(r"\d{4}-?\d\d-?\d\d[t ]", typed):
            instant = round(datetime.fromisoformat(typed.upper()).timestamp() * 1000)
            return instant, instant
    except (ValueError, OverflowError) as error:
        raise UsageError(f"{text!r} is not a real time ({error}). Try 2026-01-11.") from error
    for layout in _NAMED_MONTH_LAYOUTS:
        try:
            return whole(datetime.strptime(re.sub(r"[-, ]+", " ", typed), layout).date())
        except (ValueError, OverflowError):
            continue
    raise UsageError(
        f"cannot read the time {text!r}. Use 24h, 7d, '3 hours ago', yesterday, "
        "or a date with the year first: 2026-01-11 or 2026-01-11T09:30."
    )


def iso(moment: int) -> str:
    local = time.localtime(moment // 1000)
    zone = time.strftime("%z", local)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', local)}.{moment % 1000:03}{zone[:3]}:{zone[3:5]}"


def short(moment: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment // 1000))
