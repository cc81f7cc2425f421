"""How many medals a contest gives, and to which groups, as that is written and as it is shown."""

import re
from typing import Any

from msgspec.structs import replace

from judged.contest.model import Contest
from judged.contest.records import (
    as_list,
    names_in,
    plain_keys,
    single,
    text,
    yes_or_no,
)
from judged.errors import InputError


def with_medals(contest: Contest, value: Any, now_ms: int) -> Contest:
    """`4,4,4`, `none`, or DOMjudge's mapping, which may name the groups too."""
    if isinstance(value, dict):
        given = plain_keys(value)
        if unknown := given.keys() - {"enabled", "gold", "silver", "bronze", "categories"}:
            raise InputError(f"it has no key {min(unknown)}")
        contest = replace(contest, medal_groups=names_in(given.get("categories", list(contest.medal_groups))))
        enabled = yes_or_no(text(given, "enabled") or "yes")
        value = [given.get(metal, 4) for metal in ("gold", "silver", "bronze")] if enabled else "none"
    counts = ",".join(map(single, as_list(value))).replace(" ", "").lower()
    if not (found := re.fullmatch(r"(\d{1,5}),(\d{1,5}),(\d{1,5})|none|no|false|0", counts)):
        raise InputError("give the numbers of gold, silver and bronze medals, such as 4,4,4, or `none`")
    gold, silver, bronze = map(int, found.groups("0"))
    return replace(contest, medals=(gold, silver, bronze))


def shown_medals(contest: Contest) -> str:
    return "" if contest.medals == (4, 4, 4) else "{} gold, {} silver and {} bronze".format(*contest.medals)


def shown_medal_groups(contest: Contest) -> str:
    names = [name if contest.group(name) else f"{name} (not imported)" for name in contest.medal_groups]
    return f"medals for {' and '.join(names)} only" if names else ""
