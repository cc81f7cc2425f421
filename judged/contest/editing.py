"""Applies settings to a contest, as a file, flags or a request give them, and refuses what cannot be."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from judged.contest.model import Contest
from judged.contest.records import (
    plain_key,
)
from judged.contest.settings import SETTINGS
from judged.contest.times import (
    spoken_duration,
)
from judged.errors import InputError

_LOOKALIKES = ("language", "scoreboard_thaw_time", "scoreboard_unfreeze_time")  # other tools' keys
_KEYS = {spelling: setting.key for setting in SETTINGS for spelling in (setting.key, *setting.spellings)}


def sorted_out(document: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The settings in a document under their own keys, and the keys that are none of ours.

    Other tools keep their keys in contest.yaml too, so only a key that is nearly ours is an error.
    """
    from difflib import get_close_matches

    settings: dict[str, Any] = {}
    unknown = []
    for written, value in sorted(document.items(), key=lambda item: plain_key(item[0]) == "short_name"):
        key = plain_key(written)
        if key == "short_name" and "id" in settings:  # some tools have both, and they differ
            unknown += [written] * (value != settings["id"])
        elif key in _KEYS:
            if settings.setdefault(_KEYS[key], value) != value:
                raise InputError(f"{_KEYS[key]} is given twice, the second time as {written}")
        elif key not in _LOOKALIKES and (close := get_close_matches(key, [s.key for s in SETTINGS], 1, 0.85)):
            raise InputError(f"unknown key {written}; did you mean {close[0]}?")
        else:
            unknown.append(written)
    return settings, unknown


def known_settings(document: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in a request, under their own keys. Any other key is an error."""
    settings, unknown = sorted_out(document)
    if unknown:
        raise InputError(f"a contest has no setting {', '.join(unknown)}")
    return settings


def configure(contest: Contest, settings: Mapping[str, Any], now_ms: int) -> Contest:
    """`contest` with these settings changed. An empty value changes nothing."""
    given = {
        key: value
        for key, value in known_settings(settings).items()
        if value is not None and str(value).strip()
    }
    changed = replace(contest, stated_freeze_ms=contest.stated_freeze_ms or contest.freeze_ms)
    for setting in SETTINGS:
        if setting.key in given:
            try:
                before, changed = changed, setting.change(changed, given[setting.key], now_ms)
            except InputError as error:
                raise InputError(f"{setting.key}: {error}") from None
            _check_agreement(setting.key, given, before, changed)
    restated = "scoreboard_freeze_duration" in given
    freeze = changed.stated_freeze_ms if restated else _kept_freeze(contest, changed, now_ms)
    changed = replace(changed, freeze_ms=freeze)
    check_rules(changed)
    if changed.thawed_ms is not None and not replace(changed, thawed_ms=None).frozen(changed.thawed_ms):
        return replace(changed, thawed_ms=None)  # as after a rehearsal: that thaw was of an earlier freeze
    return changed


def _check_agreement(key: str, given: Mapping[str, Any], before: Contest, after: Contest) -> None:
    """Refuses a key that has just undone an earlier one."""
    if (
        key == "scoring"
        and "scoreboard_type" in given
        and (before.scoring == "icpc") != (after.scoring == "icpc")
    ):
        raise InputError(f"scoring: {after.scoring} contradicts scoreboard_type: {given['scoreboard_type']}")
    if key == "end_time" and given.keys() & {"duration", "extend"} and before != after:
        raise InputError("the end and the duration disagree; give one of them")


def _kept_freeze(old: Contest, new: Contest, now_ms: int) -> int:
    """How long the freeze is after the times have moved.

    It is the stated one, unless that would show frozen results or hide shown ones in a contest under way.
    """
    stated = new.stated_freeze_ms
    if not stated or old.start_ms is None or new.start_ms is None:
        return stated
    old_end, end = old.start_ms + old.duration_ms, new.start_ms + new.duration_ms
    if (old.start_ms, old_end) == (new.start_ms, end):
        return old.freeze_ms
    if old.start_ms > now_ms or new.start_ms >= min(now_ms, old_end):  # no result so far will count
        return stated
    began = old_end - old.freeze_ms
    begins = began if old.freeze_ms and began <= now_ms else max(min(now_ms, old_end), end - stated)
    if new.start_ms < end < begins:  # if it is a slip, putting it right would show what was frozen
        raise InputError("that end is in the past and would leave no freeze; if so, set the freeze to 0 too")
    return max(0, min(end - begins, new.duration_ms))


def check_rules(contest: Contest) -> None:
    """Refuses settings that cannot go together."""
    if contest.duration_ms <= 0:
        raise InputError("a contest needs a duration, such as 5:00:00, and must end after it starts")
    if contest.freeze_ms > contest.duration_ms:
        raise InputError(
            f"the freeze is longer than the contest, which lasts {spoken_duration(contest.duration_ms)};"
            " set the duration or a shorter freeze too"
        )
    if contest.exclusive and contest.open_registration:
        raise InputError("an exclusive contest needs a list of its teams, or it would shut every user in")
    if contest.private_results and contest.public_scoreboard:
        raise InputError("private results cannot go with a public scoreboard; turn one of them off")
    if contest.course and contest.open_registration:
        raise InputError("an assignment is for its course's students, so its registration cannot be open")
    if contest.allowed_ms > contest.duration_ms:
        raise InputError(f"time_allowed is longer than the contest's {spoken_duration(contest.duration_ms)}")
    if contest.scoring == "icpc" and any(problem.weight != "1" for problem in contest.problems):
        raise InputError(
            "weights need `scoreboard_type: score`; under ICPC rules all problems count the same"
        )
