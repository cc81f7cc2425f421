"""Durations and moments, as people type them and as CLICS spells them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal

from judged.errors import InputError

_CLOCK = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?")
_UNITS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000}
_PART = re.compile(
    r"(\d{1,7}(?:\.\d{1,3})?) *(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
)
_NAMED_ZONE = re.compile(r"(.*:\d\d(?:\.\d+)?) *([A-Za-z]{3,}(?:/[\w/+-]{1,60})?)")
# Only abbreviations with one meaning. CST, IST and BST have several, and count only as this machine's own.
_HOURS_AHEAD = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8},
    **{"HST": -10, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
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
    """`now`, `+10m`, `14:00` (today) or an ISO 8601 date and time. Without a zone it is local time.

    A zone may also follow by name, as in `2031-03-14 09:00 PDT` or `2031-03-14 09:00 Europe/Berlin`.
    """
    spelled = text.strip()
    if spelled.lower() == "now":
        return now_ms
    if spelled.startswith(("+", "-")):
        return now_ms + parse_offset(spelled)
    zone = None
    if named := _NAMED_ZONE.fullmatch(spelled):
        spelled, zone = named[1], _zone(named[2])
    try:
        if _CLOCK.fullmatch(spelled):
            clock = time.fromisoformat(spelled if spelled[1] != ":" else f"0{spelled}")
            moment = datetime.combine(datetime.fromtimestamp(now_ms / 1000, zone), clock)
        else:
            moment = datetime.fromisoformat(spelled.upper())
        if not 1970 < moment.year < 2900 or (zone and moment.tzinfo):
            raise ValueError
    except ValueError:
        raise InputError(
            f"{text!r} is not a time; write it like 2031-03-14T09:00:00+01:00, 14:00, +10m or now"
        ) from None
    moment = moment.replace(tzinfo=moment.tzinfo or zone)
    first, second = (moment.replace(fold=fold).timestamp() for fold in (0, 1))
    if first > second:
        raise InputError(f"there is no such time as {text.strip()}: the clocks go forward then")
    if first < second:
        both = (datetime.fromtimestamp(at, UTC).astimezone(zone).isoformat() for at in (first, second))
        raise InputError(f"{text.strip()} comes twice, as the clocks go back; write {' or '.join(both)}")
    return (moment.astimezone(UTC) - _EPOCH) // timedelta(milliseconds=1)


def _zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    if name.upper() in _HOURS_AHEAD:
        return timezone(timedelta(hours=_HOURS_AHEAD[name.upper()]))
    year = datetime.now().year
    for local in (datetime(year, month, 1).astimezone() for month in (1, 7)):
        if local.tzinfo and local.tzname() == name.upper():
            return local.tzinfo
    with suppress(KeyError, ValueError, OSError):
        if "/" in name:
            return ZoneInfo(name)
    raise InputError(
        f"the zone {name} is unknown or has several meanings; write it like -06:00 or Asia/Tokyo"
    )


def reltime(ms: int) -> str:
    if ms < 0:
        return "-" + reltime(-ms)
    # A large scoreboard has tens of thousands, and this takes half the time of an f-string.
    return "%d:%02d:%02d.%03d" % (ms // 3_600_000, ms // 60_000 % 60, ms // 1000 % 60, ms % 1000)  # noqa: UP031


def abstime(ms: int) -> str:
    return (_EPOCH + timedelta(milliseconds=ms)).isoformat(timespec="milliseconds")


def spoken_duration(ms: int) -> str:
    return reltime(ms)[:-4]


def spoken_span(ms: int, rough: bool = False) -> str:
    """As it is typed, such as `2d` or `1h 30m`, in whole seconds. `rough` keeps the two largest units."""
    left, parts = -(-ms // 1000) * 1000, []
    for unit, size in _UNITS.items():
        count, left = divmod(left, size)
        parts += [f"{count}{unit}"] * bool(count)
    return " ".join(parts[:2] if rough else parts) or "0m"


def spoken_moment(ms: int) -> str:
    return f"{datetime.fromtimestamp(ms // 1000).astimezone():%Y-%m-%d %H:%M:%S %Z}"
