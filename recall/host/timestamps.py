"""Times as sources write them, for `recall.time`."""

import re
from datetime import UTC, datetime
from typing import Any

_UNIX_UNITS = {"unix_ms": 1, "unix_s": 1000}
_GO_LAYOUT = {
    "2006": "%Y", "January": "%B", "Jan": "%b", "Monday": "%A", "Mon": "%a", "MST": "%Z",
    "Z07:00": "%z", "-07:00": "%z", "Z0700": "%z", "-0700": "%z", "01": "%m", "02": "%d",
    "_2": "%d", "15": "%H", "03": "%I", "04": "%M", "05": "%S", "06": "%y", "PM": "%p", "pm": "%p",
    "1": "%m", "2": "%d", "3": "%I", "4": "%M", "5": "%S", "%": "%%",
}  # fmt: skip


def parse(value: Any, layout: Any = None) -> int:
    """Milliseconds since 1970, or 0. A time without a zone is UTC, except in the layout `local`."""
    try:
        if layout in _UNIX_UNITS:
            return round(float(value) * _UNIX_UNITS[layout])
        if layout in (None, "", "rfc3339", "local"):
            moment = datetime.fromisoformat(value.strip().upper())
        else:
            moment = _parse_go_layout(value, layout)
        if moment.tzinfo is None and layout != "local":
            moment = moment.replace(tzinfo=UTC)
        return round(moment.timestamp() * 1000)
    except (ValueError, TypeError, AttributeError, OverflowError, re.error):
        return 0


def _parse_go_layout(value: str, layout: str) -> datetime:
    # As in Go, the seconds may have a fraction whether or not the layout shows one.
    layout = re.sub(r"(?<=05)[.,][09]+", "", layout)
    pattern = re.sub("|".join(_GO_LAYOUT), lambda match: _GO_LAYOUT[match[0]], layout)
    value, fractions = re.subn(r"(?<=:\d\d)[.,](\d{1,6})\d*", r".\1", value)
    return datetime.strptime(value, pattern.replace("%S", "%S.%f") if fractions else pattern)
