"""What a roster changes about a contest's teams and groups. Its files may come in any order."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import asdict, replace

from judged.contest.model import Contest, Organization, Roster, Team, TeamGroup
from judged.contest.records import check_identifier


def with_groups(contest: Contest, roster: Roster) -> Contest:
    """The contest with the roster's groups. One that a team names before it is listed goes by its id."""
    named = {id: TeamGroup(id, id) for team in roster.teams for id in team.groups or ()}
    known = {group.id: group for group in contest.groups}
    groups = known | {group.id: group for group in roster.groups}
    groups |= {id: group for id, group in named.items() if id not in groups}
    for id in groups:
        check_identifier(id, "a group's id")
    return replace(contest, groups=tuple(groups.values()))


def changed_teams(
    contest: Contest, before: Mapping[str, Team], organizations: Iterable[Organization], roster: Roster
) -> dict[str, Team]:
    """The teams that the roster lists, and those that its groups and organizations change.

    `contest` has the roster's groups already, and `organizations` are those from before it.
    """
    for id in filter(None, [o.id for o in roster.organizations] + [t.organization_id for t in roster.teams]):
        check_identifier(id, "an organization's id")
    names = {one.id: one.formal_name or one.name for one in (*organizations, *roster.organizations)}
    hidden = {group.id for group in contest.groups if group.hidden}
    named_after = {login.team_id: login.name or login.username for login in reversed(roster.logins)}
    teams = {}
    for entry in roster.teams:
        check_identifier(entry.id, "a team's id")
        given = {key: value for key, value in asdict(entry).items() if key != "line" and value is not None}
        if entry.organization_id:
            given["organization"] = names.get(
                entry.organization_id, entry.organization or entry.organization_id
            )
        elif entry.organization:
            given["organization_id"] = ""
        if hidden.intersection(entry.groups or ()):
            given["hidden"] = True
        team = before.get(entry.id) or Team(entry.id, named_after.get(entry.id, entry.id))
        teams[entry.id] = replace(team, **given)
    hiding = {group.id for group in roster.groups if group.hidden}
    for team in before.values() if roster.groups or roster.organizations else ():
        new = replace(
            team,
            organization=names.get(team.organization_id, team.organization),
            hidden=team.hidden or not hiding.isdisjoint(team.groups),
        )
        if new != team:
            teams.setdefault(team.id, new)
    return teams


def lookalikes(before: Mapping[str, Team], listed: Mapping[str, Team]) -> list[str]:
    """Names of different teams, one of them listed now, that differ only in punctuation, case or accents."""
    alike: dict[str, list[Team]] = defaultdict(list)
    for team in {**before, **listed}.values():
        alike["".join(filter(str.isalnum, unicodedata.normalize("NFKD", team.name.casefold())))].append(team)
    return [
        " and ".join(f'"{name}"' for name in names[:3])
        for letters, teams in alike.items()
        if letters and len(names := list(dict.fromkeys(team.name for team in teams))) > 1
        if any(team.id in listed for team in teams)
    ]
