"""Contests and their teams as lines of text."""

from collections.abc import Iterator

from judge.terminal import moment, styled, table, text
from judged.contest.gradebook import spelled
from judged.contest.model import Team
from judged.contest.settings import shown_settings
from judged.contest.times import spoken_duration, spoken_moment, spoken_span
from judged.schema.contests import ContestView, DeletedContest, LineupChange, LogEntry
from judged.schema.teams import ImportReport, TeamView
from judged.words import counted, percent

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


def _state(contest: ContestView) -> str:
    if contest.draft:
        return "draft"
    words = [contest.state, *["frozen"] * contest.is_frozen, *["released"] * contest.released]
    words += ["late"] * (contest.credit is not None)
    return ", ".join(words)


def contest_table(contests: list[ContestView]) -> str:
    rows = [
        (
            c.id,
            text(c.name),
            c.start_ms and moment(c.start_ms),
            spoken_duration(c.duration_ms),
            _state(c),
        )
        for c in contests
    ]
    return table(("Contest", "Name", "Start", "Duration", "State"), rows) if rows else "No contests yet."


def contest_lines(contest: ContestView, problems: bool = True) -> Iterator[str]:
    yield f"{styled(text(contest.name), 'bold')} ({contest.id}): {_state(contest)}"
    for heading, value in _facts(contest):
        yield f"  {heading:<10} {value}"
    if problems and contest.problems:
        weighted = any(problem.weight != "1" for problem in contest.problems)
        rows = [(p.label, p.id, text(p.name), *[p.weight] * weighted) for p in contest.problems]
        yield "\n" + table(("", "Problem", "Title", *["Weight"] * weighted), rows)
    if problems and contest.set_aside:
        yield f"\nSet aside, for the jury alone: {', '.join(p.id for p in contest.set_aside)}"


def created_lines(contest: ContestView) -> Iterator[str]:
    id = contest.id
    if contest.draft:
        yield f"{id} stays a draft that only the jury sees. Mend it and create it again."
        return
    yield from contest_lines(contest, problems=False)
    if contest.state == "ended":
        yield f"Its time is over already; `judge contest edit {id} --start now` moves it."
    if not (contest.open_registration or contest.course):
        yield f"`judge contest import-teams {id} FILE` says who takes part."


def deleted_line(deleted: DeletedContest) -> str:
    opened = ", ".join(deleted.open_for_practice)
    line = f"Deleted {deleted.id} and {counted(deleted.submissions, 'submission')}."
    return f"{line} Open for practice: {opened}." if opened else line


def revised_lines(contest: str, revised: LineupChange) -> Iterator[str]:
    if gone := revised.withdrawn:
        yield f"Withdrew {gone.id}."
        if gone.submissions:
            yield f"Kept, but not counted: {counted(gone.submissions, 'submission')}."
            yield "Adding the problem again brings it all back."
        if gone.open_for_practice:
            yield "It lies in the problems folder, so it is open for practice again."
    if added := revised.added:
        yield f"Added {added.id} as {added.label}."
        if added.submissions:
            yield (
                f"Counted again: {counted(added.submissions, 'submission')}. If the problem has changed,"
                f" run `judge rejudge start --contest {contest} --problem {added.id}`."
            )


def log_table(log: list[LogEntry]) -> str:
    rows = [(moment(e.created_ms), text(e.actor), e.action, text(e.detail)) for e in log]
    return table(("When", "Who", "What", ""), rows)


def _facts(contest: ContestView) -> Iterator[tuple[str, str]]:
    start, end, now = contest.start_ms, contest.end_ms, contest.now_ms
    if start is None or end is None:
        yield "Start", f"not set; `judge contest edit {contest.id} --start now` starts it"
        yield "Duration", spoken_duration(contest.duration_ms)
    else:
        yield "Start", spoken_moment(start) + f" (in {spoken_span(start - now, rough=True)})" * (now < start)
        yield "End", spoken_moment(end) + f" (in {spoken_span(end - now, rough=True)})" * (start <= now < end)
    if contest.awaits_start and contest.my_team:
        yield "Your time", f"has not started; `judge contest start {contest.id}` starts it"
    if worth := worth_line(contest):
        yield "Now", worth
    for heading, line in shown_settings(contest):
        yield heading, text(line)
    if team := contest.my_team:
        yield "Your team", ", ".join(filter(None, (text(team.name), _team_notes(team))))
        if team.final_mark is not None:
            yield "Final mark", ", ".join(filter(None, (spelled(team.final_mark), text(team.comment))))


def worth_line(contest: ContestView) -> str | None:
    """What a submission is worth, once it is late."""
    if contest.credit is None or contest.credit_until_ms is None:
        return None
    until = spoken_moment(contest.credit_until_ms)
    return f"late work gets {percent(contest.credit)} of its score, until {until}"


def finding_line(level: str, subject: str, message: str) -> str:
    return f"{styled(*_MARKS[level])} {text(subject)}: {text(message)}"


def _team_notes(team: Team) -> str:
    flags = {"disqualified": team.disqualified, "hidden": team.hidden, "unofficial": team.unofficial}
    notes = [flag for flag, on in flags.items() if on]
    return ", ".join(notes + [f"{spoken_duration(team.extra_ms)} extra"] * bool(team.extra_ms))


def team_line(team: Team, contest: ContestView) -> str:
    line = f"{text(team.name)}: {_team_notes(team) or 'official'}"
    if not team.extra_ms or (deadline := contest.deadline_ms(team)) is None:
        return line
    past = ", which is past; `--end +30m` counts from now" if deadline <= contest.now_ms else ""
    return f"{line}, until {spoken_moment(deadline)}{past}"


def team_table(teams: list[TeamView]) -> str:
    """A column that would be empty is left out."""
    columns = {
        "Team": [one.team.id for one in teams],
        "Name": [text(one.team.name) for one in teams],
        "Logins": [" ".join(member.username for member in one.members) for one in teams],
        "Organization": [text(one.team.organization) for one in teams],
        "Groups": [" ".join(one.team.groups) for one in teams],
        "Seat": [text(one.team.seat) for one in teams],
        "": [_team_notes(one.team) for one in teams],
    }
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    return table(tuple(filled), list(zip(*filled.values(), strict=True))) if teams else "No teams yet."


def imported_lines(imported: ImportReport, kept: int, noun: str) -> Iterator[str]:
    logins = imported.logins
    yield (
        f"{'Would add' if imported.dry_run else 'Added'} {counted(imported.teams_added, noun)}"
        f" ({imported.teams_changed:,} changed, {imported.teams_unchanged:,} unchanged) and"
        f" {counted(sum(login.new for login in logins), 'new account')} of {len(logins):,}."
    )
    yield from map(text, imported.notes)
    if kept:
        yield f"Kept the passwords of {counted(kept, 'account')}; `--passwords all` makes new slips for all."


def enrolled_lines(imported: ImportReport) -> Iterator[str]:
    (login,) = imported.logins
    password = f"the password {login.password}" if login.password else "no new password"
    yield f"{text(login.username)} is in team {text(login.team_name)}, with {password}"
    yield from map(text, imported.notes)
