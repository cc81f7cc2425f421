"""Durations and moments, as people type them and as CLICS spells them."""

import re
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

from judged.errors import InputError

_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?")
_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000}
_PART = re.compile(
    r"(\d{1,7}(?:\.\d{1,3})?) *(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
)
_EPOCH = datetime.fromtimestamp(0, UTC)
_LONGEST = 3660 * _UNITS["d"]


def parse_duration(text: str) -> int:
    """`5:00:00`, `1:30` (hours and minutes), `90m` or `1h30m`, in milliseconds."""
    spelled = text.strip().lower()
    if clock := _CLOCK.fullmatch(spelled):
        parts = list(zip(clock.groups("0"), "hms", strict=True))
    elif spelled == "0" or (spelled and not _PART.sub("", spelled)):
        parts = _PART.findall(spelled)
    else:
        raise InputError(f"{text!r} is not a duration; write it like 5:00:00, 90m or 1h30m")
    duration = int(sum(Decimal(number) * _UNITS[unit[0]] for number, unit in parts))
    if duration > _LONGEST:
        raise InputError(f"{text!r} is more than ten years")
    return duration


def parse_offset(text: str) -> int:
    """A duration that may have a sign."""
    return -parse_duration(text[1:]) if text.startswith("-") else parse_duration(text.removeprefix("+"))


def parse_penalty(text: str) -> int:
    """Whole minutes, as CLICS had it until 2023-06, or a duration."""
    return parse_duration(f"{text}m" if text.isdigit() else text)


def parse_moment(text: str, now_ms: int) -> int:
    """`now`, `+10m`, `14:00` (today) or an ISO 8601 date and time. Without a zone it is local time."""
    spelled = text.strip().upper()
    if spelled == "NOW":
        return now_ms
    if spelled.startswith(("+", "-")):
        return now_ms + parse_offset(text.strip())
    try:
        if _CLOCK.fullmatch(spelled):
            clock = time.fromisoformat(spelled if spelled[1] != ":" else f"0{spelled}")
            moment = datetime.combine(datetime.fromtimestamp(now_ms / 1000), clock)
        else:
            moment = datetime.fromisoformat(re.sub(r" ?UTC$", "Z", spelled))
        if not 1970 < moment.year < 2900:
            raise ValueError
    except ValueError:
        raise InputError(
            f"{text!r} is not a time; write it like 2031-03-14T09:00:00+01:00, 14:00, +10m or now"
        ) from None
    return (moment.astimezone() - _EPOCH) // timedelta(milliseconds=1)


def reltime(ms: int) -> str:
    seconds, fraction = divmod(abs(ms), 1000)
    return f"{'-' * (ms < 0)}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:03}"


def abstime(ms: int) -> str:
    return (_EPOCH + timedelta(milliseconds=ms)).isoformat(timespec="milliseconds")


def spoken_duration(ms: int) -> str:
    return reltime(ms)[:-4]


def spoken_moment(ms: int) -> str:
    return f"{datetime.fromtimestamp(ms // 1000).astimezone():%Y-%m-%d %H:%M:%S %Z}"
