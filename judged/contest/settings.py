"""A contest's settings. Each is declared once, in `SETTINGS`.

Its key in contest.yaml and in a PATCH, its flag, its validation and its line in `judge contest show` all
follow from that declaration. To add one, give `Contest` a field with a default, and declare it here.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from ipaddress import ip_network
from typing import Any, Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from judged.contest.late import parse_steps, spoken_steps
from judged.contest.medals import shown_medal_groups, shown_medals, with_medals
from judged.contest.model import MINUTE, Contest, Scoring
from judged.contest.problems import weight
from judged.contest.records import (
    as_list,
    choice,
    names_in,
    number,
    pairs_in,
    plain_keys,
    single,
    text,
    yes_or_no,
)
from judged.contest.times import (
    parse_duration,
    parse_moment,
    parse_offset,
    parse_penalty,
    spoken_duration,
    spoken_span,
)
from judged.errors import InputError
from judged.words import Feedback

# Given a contest, a value as it was written, and the time, returns the changed contest or raises InputError.
SettingChange = Callable[[Contest, Any, int], Contest]


class Setting(Struct, frozen=True):
    key: str
    change: SettingChange
    help: str = ""  # empty: it has no flag
    metavar: str | None = None  # None: a switch, which gets a `--no-` flag too
    heading: str = ""  # in `judge contest show`, where settings with the same heading share a line
    shown: Callable[[Contest], str] = lambda contest: ""  # empty: there is nothing to say
    flag: str = ""  # without the dashes, if it is not the key with `-` for `_`
    spellings: tuple[str, ...] = ()  # other keys that mean the same
    only: Literal["create", "edit"] | None = None  # the one command that has the flag


_SCORINGS: dict[str, Scoring] = {
    "pass-fail": "icpc",
    "icpc": "icpc",
    "score": "best-submission",
    "best-submission": "best-submission",
    "best-subtasks": "best-subtasks",
}
_RULES = {
    "icpc": "ICPC",
    "best-submission": "scored, by the best submission",
    "best-subtasks": "scored, by the best of each subtask",
}
_FEEDBACKS: dict[str, Feedback] = {level: level for level in get_args(Feedback)}


def _sets(field: str, parse: Callable[[str], object] = str) -> SettingChange:
    """The usual change: one value is parsed into one field of the contest."""
    return lambda contest, value, now_ms: replace(contest, **{field: parse(single(value))})


def _switch(key: str, help: str, heading: str, when_on: str) -> Setting:
    """A setting that is yes or no, in the field that has its name."""
    return Setting(key, _sets(key, yes_or_no), help, None, heading, lambda one: when_on * getattr(one, key))


def _start(contest: Contest, value: Any, now_ms: int) -> Contest:
    return replace(contest, start_ms=parse_moment(single(value), now_ms))


def _end(contest: Contest, value: Any, now_ms: int) -> Contest:
    if contest.start_ms is None:
        raise InputError("a contest needs a start before it can be given an end")
    return replace(contest, duration_ms=parse_moment(single(value), now_ms) - contest.start_ms)


def _extend(contest: Contest, value: Any, now_ms: int) -> Contest:
    return replace(contest, duration_ms=contest.duration_ms + parse_offset(single(value)))


def _languages(contest: Contest, value: Any, now_ms: int) -> Contest:
    listed = [_language(plain_keys(item)) if isinstance(item, dict) else item for item in as_list(value)]
    return replace(contest, languages=tuple(dict.fromkeys(map(str.lower, names_in(listed)))))


def _language(entry: Mapping[str, Any]) -> str:
    """CLICS and PC² list languages as objects. PC² has only a name, such as `GNU C++ (Unix / Windows)`."""
    if not yes_or_no(text(entry, "active") or "yes"):
        return ""
    name = (text(entry, "name") or "").partition("(")[0]
    return text(entry, "id", "clics_id") or re.sub("(?i)^gnu +", "", name).strip()


def _multipliers(contest: Contest, value: Any, now_ms: int) -> Contest:
    pairs = pairs_in(value).items()
    factors = {name.lower(): float(number(f"the multiplier of {name}", x, 0.01, 100)) for name, x in pairs}
    return replace(contest, language_multipliers=factors)


def _weights(contest: Contest, value: Any, now_ms: int) -> Contest:
    weights = {}
    for name, given in pairs_in(value).items():
        if (problem := contest.problem(name)) is None:
            raise InputError(f"the contest has no problem {name}")
        weights[problem.id] = weight(given, name)
    problems = tuple(replace(p, weight=weights.get(p.id, p.weight)) for p in contest.problems)
    return replace(contest, problems=problems)


def _networks(contest: Contest, value: Any, now_ms: int) -> Contest:
    try:
        return replace(contest, networks=tuple(str(ip_network(one)) for one in names_in(value)))
    except ValueError as error:
        raise InputError(f"{error}; write one as 10.1.0.0/16, or `all`") from None


def _course(contest: Contest, value: Any, now_ms: int) -> Contest:
    """Joining a course makes the results private, unless `private_results`, which comes after, says no."""
    if (course := single(value)).lower() == "none":
        return replace(contest, course="")
    joins = course.casefold() != contest.course.casefold()
    return replace(contest, course=course, private_results=contest.private_results or joins)


def _shown_freeze(contest: Contest) -> str:
    stated, parts = contest.stated_freeze_ms or contest.freeze_ms, []
    if stated:
        parts.append(f"the last {spoken_duration(contest.freeze_ms)}")
    if stated != contest.freeze_ms:
        parts.append(f"in place of {spoken_duration(stated)} since the end was moved")
    return ", ".join(parts + ["thawed"] * bool(parts and contest.thawed_ms))


_scoring = _sets("scoring", lambda value: choice(value, _SCORINGS))

# They are applied in this order, so the end follows the start.
SETTINGS = (
    # The id is chosen before the contest exists, so it changes nothing.
    Setting(
        "id",
        lambda contest, value, now_ms: contest,
        "By default, the folder's name.",
        "ID",
        spellings=("short_name",),
        only="create",
    ),
    Setting("name", _sets("name"), "The contest's name.", "TEXT"),
    Setting(
        "formal_name",
        _sets("formal_name"),
        "Its full name, for the CLICS tools.",
        "TEXT",
        heading="Full name",
        shown=lambda contest: contest.formal_name,
    ),
    Setting(
        "start_time",
        _start,
        "now, +10m, 14:00 or 2031-03-14T09:00+01:00.",
        "TIME",
        flag="start",
        spellings=("start",),
    ),
    Setting("duration", _sets("duration_ms", parse_duration), "Such as 5:00:00, 90m or 7d.", "SPAN"),
    Setting("extend", _extend, "Move the end by this much.", "SPAN", only="edit"),
    Setting("end_time", _end, "The end, in place of a duration; or one team's.", "TIME", flag="end"),
    Setting(
        "time_allowed",
        _sets("allowed_ms", parse_duration),
        "Each team's own time, from when it starts; 0 for none.",
        "SPAN",
        heading="Own time",
        shown=lambda contest: f"{spoken_span(contest.allowed_ms)} for each team" * bool(contest.allowed_ms),
    ),
    Setting(
        "late",
        lambda contest, value, now_ms: replace(contest, late=parse_steps(value)),
        "Credit for late work, such as 1d=80%,3d=50%, or `none`.",
        "SPAN=X,...",
        heading="Late work",
        shown=lambda contest: spoken_steps(contest.late),
    ),
    Setting(
        "scoreboard_freeze_duration",
        _sets("stated_freeze_ms", parse_duration),
        "How long before the end the standings freeze.",
        "SPAN",
        flag="freeze",
        heading="Freeze",
        shown=_shown_freeze,
        spellings=("freeze", "scoreboard_freeze_length"),
    ),
    Setting(
        "scoreboard_type",
        _scoring,
        "pass-fail, score or best-subtasks.",
        "RULE",
        flag="scoring",
        heading="Rules",
        shown=lambda contest: _RULES[contest.scoring],
    ),
    Setting("scoring", _scoring),
    Setting(
        "penalty_time",
        _sets("penalty_ms", parse_penalty),
        "For each rejection; 20 by default.",
        "MINUTES",
        flag="penalty",
        heading="Rules",
        shown=lambda contest: (
            f"{contest.penalty_ms / MINUTE:g} minutes a rejection" * (contest.scoring == "icpc")
        ),
        spellings=("penalty",),
    ),
    Setting(
        "compile_penalty",
        _sets("compile_penalty", yes_or_no),
        "Count a compile error as a rejection.",
        heading="Rules",
        shown=lambda contest: (
            "compile errors count" * (contest.compile_penalty and contest.scoring == "icpc")
        ),
    ),
    Setting(
        "languages",
        _languages,
        "Those allowed, or `all`.",
        "ID,...",
        heading="Languages",
        shown=lambda contest: ", ".join(contest.languages) or "all",
    ),
    Setting(
        "image",
        _sets("image", lambda name: "" if name == "none" else name),
        "The image with its compilers, or `none`.",
        "NAME",
        heading="Image",
        shown=lambda contest: contest.image,
    ),
    Setting(
        "language_multipliers",
        _multipliers,
        "Of the time limit, such as python3=3.",
        "ID=X,...",
        flag="multipliers",
        heading="More time",
        shown=lambda contest: ", ".join(
            f"{language} gets {x:g} times the limit" for language, x in contest.language_multipliers.items()
        ),
    ),
    Setting("weights", _weights, "Of the problems' scores.", "LABEL=X,..."),
    Setting(
        "feedback",
        _sets("feedback", lambda value: choice(value, _FEEDBACKS)),
        "verdict (the default), progress, hints or full.",
        "LEVEL",
        heading="Feedback",
        shown=lambda contest: contest.feedback,
    ),
    Setting(
        "course",
        _course,
        "The course whose assignment it is, or `none`.",
        "ID",
        heading="Course",
        shown=lambda contest: contest.course,
    ),
    _switch(
        "private_results",
        "Show each team only its own row; the default in a course.",
        "Access",
        "results are private",
    ),
    _switch("open_registration", "Let any user take part.", "Access", "anyone may take part"),
    _switch(
        "public_scoreboard",
        "Show the standings to everyone, without a login.",
        "Access",
        "anyone may see the standings",
    ),
    Setting(
        "networks",
        _networks,
        "Only from these while it runs, or `all`.",
        "CIDR,...",
        heading="Exam",
        shown=lambda contest: f"only from {' and '.join(contest.networks)}" * bool(contest.networks),
    ),
    _switch(
        "exclusive",
        "While it runs: one device each, and nothing else of the judge.",
        "Exam",
        "on one device, with nothing else of the judge",
    ),
    Setting(
        "medals",
        with_medals,
        "Gold, silver and bronze; 4,4,4 by default.",
        "G,S,B",
        heading="Awards",
        shown=shown_medals,
    ),
    Setting(
        "medal_groups",
        lambda contest, value, now_ms: replace(contest, medal_groups=names_in(value)),
        "Whose teams can win medals, or `all`.",
        "GROUP,...",
        heading="Awards",
        shown=shown_medal_groups,
        spellings=("medal_categories",),
    ),
    Setting(
        "honors",
        _sets("honors", yes_or_no),
        "Give honours to the ranked teams without a medal.",
        heading="Awards",
        shown=lambda contest: "no honours" * (not contest.honors),
    ),
    _switch("rank_all", "In results.tsv, rank those teams by penalty too.", "Awards", "ranks by penalty too"),
)


def shown_settings(contest: Contest) -> Iterator[tuple[str, str]]:
    """Headings, each with a line that says how the contest is set."""
    for heading in dict.fromkeys(setting.heading for setting in SETTINGS):
        parts = (setting.shown(contest) for setting in SETTINGS if setting.heading == heading)
        if line := ", ".join(filter(None, parts)):
            yield heading, line
