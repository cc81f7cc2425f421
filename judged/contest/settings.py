"""Turns settings, as text from contest.yaml, from flags or from an edit, into a contest."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from judged.contest.model import Contest, ContestProblem, Scoring
from judged.contest.problems import weight
from judged.contest.records import flag, number, plain_key, plain_keys, text
from judged.contest.times import parse_duration, parse_moment, parse_offset, parse_penalty
from judged.errors import InputError
from judged.words import Feedback

T = TypeVar("T")

_SCORINGS: dict[str, Scoring] = {
    "pass-fail": "icpc",
    "icpc": "icpc",
    "score": "best-submission",
    "best-submission": "best-submission",
    "best-subtasks": "best-subtasks",
}
_FEEDBACKS: dict[str, Feedback] = {level: level for level in get_args(Feedback)}
_FLAGS = ("compile_penalty", "open_registration", "public_scoreboard")
_KEYS = (
    *("id", "name", "start_time", "duration", "end_time", "extend", "scoreboard_freeze_duration"),
    *("scoreboard_type", "scoring", "penalty_time", "languages", "language_multipliers", "weights"),
    "feedback",
    *_FLAGS,
)
_OTHER_SPELLINGS = {
    "short_name": "id",
    "start": "start_time",
    "freeze": "scoreboard_freeze_duration",
    "scoreboard_freeze_length": "scoreboard_freeze_duration",
    "penalty": "penalty_time",
}
_LOOKALIKES = ("language", "scoreboard_thaw_time")  # other tools' keys


def known_settings(document: Mapping[str, Any], strict: bool = False) -> dict[str, Any]:
    """Other tools keep their keys in contest.yaml too, so only a key that is nearly ours is an error."""
    settings: dict[str, Any] = {}
    for written, value in document.items():
        key = plain_key(written)
        if key in _KEYS:
            settings[key] = value
        elif key in _OTHER_SPELLINGS:
            settings.setdefault(_OTHER_SPELLINGS[key], value)
        elif key in ("scoreboard_freeze", "scoreboard_freeze_time"):
            raise InputError(f"{written}: give scoreboard_freeze_duration, the time before the end, instead")
        elif key not in _LOOKALIKES and (close := get_close_matches(key, _KEYS, 1, 0.85)):
            raise InputError(f"unknown key {written}; did you mean {close[0]}?")
        elif strict:
            raise InputError(f"a contest has no setting {written}")
    return settings


def configure(contest: Contest, settings: Mapping[str, Any], now_ms: int) -> Contest:
    """`contest` with these settings changed."""
    changes: dict[str, Any] = {key: flag(settings, key) for key in _FLAGS}
    changes |= {
        "name": text(settings, "name"),
        "start_ms": _read(settings, "start_time", lambda value: parse_moment(value, now_ms)),
        "duration_ms": _read(settings, "duration", parse_duration),
        "freeze_ms": _read(settings, "scoreboard_freeze_duration", parse_duration),
        "penalty_ms": _read(settings, "penalty_time", parse_penalty),
        "feedback": _read(settings, "feedback", lambda value: _choice(value, _FEEDBACKS)),
        "scoring": _scoring(settings),
    }
    if "languages" in settings:
        changes["languages"] = _languages(settings["languages"])
    if "language_multipliers" in settings:
        changes["language_multipliers"] = _multipliers(settings["language_multipliers"])
    if "weights" in settings:
        changes["problems"] = _weighted(contest, settings["weights"])
    changed = _moved_end(
        replace(contest, **{k: v for k, v in changes.items() if v is not None}), settings, now_ms
    )
    if changes["freeze_ms"] is None:
        changed = replace(changed, freeze_ms=_kept_freeze(contest, changed, now_ms))
    check_rules(changed)
    if changed.thawed_ms is not None and not replace(changed, thawed_ms=None).frozen(changed.thawed_ms):
        return replace(changed, thawed_ms=None)  # as after a rehearsal: that thaw was of an earlier freeze
    return changed


def _kept_freeze(old: Contest, new: Contest, now_ms: int) -> int:
    """Moving the times of a contest under way neither shows frozen results nor hides shown ones."""
    if old.start_ms is None or new.start_ms is None or max(old.start_ms, new.start_ms) > now_ms:
        return new.freeze_ms
    end = new.start_ms + new.duration_ms
    began = old.start_ms + old.duration_ms - old.freeze_ms
    if not old.freeze_ms or began + old.freeze_ms <= new.start_ms:  # the old window is left behind
        return new.freeze_ms
    begins = began if began <= now_ms else max(now_ms, end - old.freeze_ms)
    if new.start_ms < end < begins:  # if it is a slip, putting it right would show what was frozen
        raise InputError("that end is in the past and would leave no freeze; if so, set the freeze to 0 too")
    return max(0, min(end - begins, new.duration_ms))


def _moved_end(contest: Contest, settings: Mapping[str, Any], now_ms: int) -> Contest:
    duration = contest.duration_ms + (_read(settings, "extend", parse_offset) or 0)
    if (end := _read(settings, "end_time", lambda value: parse_moment(value, now_ms))) is not None:
        if contest.start_ms is None:
            raise InputError("a contest needs a start before it can be given an end")
        duration = end - contest.start_ms
    return replace(contest, duration_ms=duration)


def check_rules(contest: Contest) -> None:
    if contest.duration_ms <= 0:
        raise InputError("a contest needs a duration, such as 5:00:00, and must end after it starts")
    if contest.freeze_ms > contest.duration_ms:
        raise InputError("the freeze is longer than the contest; set a shorter one too")
    if contest.scoring == "icpc" and any(problem.weight != "1" for problem in contest.problems):
        raise InputError(
            "weights need `scoreboard_type: score`; under ICPC rules all problems count the same"
        )


def _read(settings: Mapping[str, Any], key: str, parse: Callable[[str], T]) -> T | None:
    value = text(settings, key)
    try:
        return None if value is None else parse(value)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def _choice(value: str, choices: Mapping[str, T]) -> T:
    if (key := plain_key(value).replace("_", "-")) not in choices:
        raise InputError(f"{value!r} is not one of {', '.join(choices)}")
    return choices[key]


def _scoring(settings: Mapping[str, Any]) -> Scoring | None:
    kind, rule = (
        _read(settings, key, lambda v: _choice(v, _SCORINGS)) for key in ("scoreboard_type", "scoring")
    )
    if kind and rule and (kind == "icpc") != (rule == "icpc"):
        raise InputError(f"scoring: {rule} contradicts scoreboard_type: {settings['scoreboard_type']}")
    return rule or kind


def _languages(value: Any) -> tuple[str, ...]:
    listed = value if isinstance(value, list) else [value]
    names = map(_language, listed)
    found = dict.fromkeys(name.strip().lower() for part in names for name in part.split(",") if name.strip())
    return () if "all" in found else tuple(found)


def _language(item: object) -> str:
    """CLICS lists them as objects."""
    return text(plain_keys(item), "id", "name") or "" if isinstance(item, dict) else str(item)


def _pairs(key: str, value: Any) -> dict[str, Any]:
    """A mapping, or `a=1,b=2` as a flag gives it."""
    if isinstance(value, dict):
        return value
    pairs = [pair.partition("=") for pair in str(value).split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"{key} must give a number for each name, such as `name: 2` or name=2")
    return {name.strip(): number.strip() for name, _, number in pairs}


def _multipliers(value: Any) -> dict[str, float]:
    pairs = _pairs("language_multipliers", value).items()
    return {
        name.lower(): float(number(f"the multiplier of {name}", given, 0.01, 100)) for name, given in pairs
    }


def _weighted(contest: Contest, value: Any) -> tuple[ContestProblem, ...]:
    weights = {}
    for name, given in _pairs("weights", value).items():
        if (problem := contest.problem(name)) is None:
            raise InputError(f"weights: the contest has no problem {name}")
        weights[problem.id] = weight(given, name)
    return tuple(replace(p, weight=weights.get(p.id, p.weight)) for p in contest.problems)
