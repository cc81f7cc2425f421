"""The steps by which credit for late work falls, as they are written and as they are shown."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from judged.contest.model import LateStep
from judged.contest.records import as_list, number, plain_keys, single, text
from judged.contest.times import parse_duration, spoken_span
from judged.errors import InputError
from judged.words import percent

_HOW = "write each step like {until: 1d, credit: 0.8}, or in a flag like 1d=80%"
_MOST_STEPS = 100


def parse_steps(value: Any) -> tuple[LateStep, ...]:
    """A list of `{until: 1d, credit: 0.8}`, a flag's `1d=80%,3d=50%`, or `none`."""
    items = as_list(value)
    if not isinstance(value, list | dict):
        spelled = single(value)
        items = [] if spelled.lower() in ("none", "no", "false") else spelled.split(",")
    if len(items) > _MOST_STEPS:
        raise InputError(f"there may be {_MOST_STEPS} steps at most")
    steps = sorted(map(_step, items), key=lambda step: step.until_ms)
    for before, after in pairwise(steps):
        if before.until_ms == after.until_ms:
            raise InputError(f"two steps end after {spoken_span(after.until_ms)}")
        if Fraction(after.credit) > Fraction(before.credit):
            raise InputError(f"later work cannot earn more, as it would with {spoken_steps([before, after])}")
    return tuple(steps)


def _step(item: Any) -> LateStep:
    pair = () if isinstance(item, dict) else single(item).split("=", 1)
    given = plain_keys(item if isinstance(item, dict) else dict(zip(("until", "credit"), pair, strict=False)))
    until, credit = text(given, "until"), text(given, "credit")
    if until is None or credit is None or len(given) > 2:
        raise InputError(_HOW)
    if not (until_ms := parse_duration(until.removeprefix("+"))):
        raise InputError("a step must end after the deadline")
    try:
        whole = 100 if credit.endswith("%") else 1
        return LateStep(until_ms, str(number("it", credit.removesuffix("%"), 0, whole) / whole))
    except InputError:
        raise InputError(f"the credit must be a share such as 0.8 or 80%, not {credit!r}") from None


def spoken_steps(steps: Sequence[LateStep]) -> str:
    return ", ".join(f"{percent(step.credit)} up to {spoken_span(step.until_ms)} late" for step in steps)
