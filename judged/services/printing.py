"""Printing a team's text, through the command that the admin has set."""

import asyncio
import textwrap
from dataclasses import dataclass, field

from judged.contest.model import Team
from judged.errors import InputError, JudgeError
from judged.log import log
from judged.schema.accounts import Account
from judged.schema.contests import NewPrintout, Printed
from judged.services import permissions
from judged.services.events import Service
from judged.services.quotas import Usage
from judged.services.refusals import not_found, too_large
from judged.tasks import run_command

COLUMNS, LINES = 80, 56  # of a page
_HEADING_LINES = 2
_COMMAND_SECONDS = 30


@dataclass
class Printing(Service):
    usage: Usage
    command: tuple[str, ...]  # none: nothing is printed
    most_pages: int
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def print(self, account: Account, id: str, wanted: NewPrintout) -> Printed:
        """Runs the command with the pages on its standard input, and no shell in between."""
        contest = permissions.contest_for(self.db.reader, account, id)
        if not self.command:
            raise not_found("printer")
        jury = permissions.is_jury(account, contest.id)
        team = None if jury else permissions.playing_team(self.db.reader, account, contest, self.clock())
        team = team or Team(account.name, account.name)
        if len(wanted.text) > self.most_pages * LINES * COLUMNS * 2:
            raise too_large(f"the text is far over the limit of {self.most_pages} pages")
        printed = pages(" / ".join(filter(None, (team.seat, team.name, wanted.name))), wanted.text)
        if not printed:
            raise InputError("there is nothing to print")
        if len(printed) > self.most_pages:
            raise too_large(f"the text has {len(printed)} pages, and the limit is {self.most_pages}")
        self.usage.count(account, f"team {contest.id}/{team.id}", "printouts")

        variables = {"JUDGE_CONTEST": contest.id, "JUDGE_TEAM": team.id, "JUDGE_SEAT": _plain(team.seat)}
        variables["JUDGE_PAGES"] = str(len(printed))
        async with self._turn:
            failure = await run_command(self.command, variables, _COMMAND_SECONDS, "\f".join(printed))
        if failure:
            log("print_failed", reason=failure)
            raise JudgeError("the printer did not take it; tell the organisers")
        log("printed", user=account.name, contest=contest.id, pages=len(printed))
        return Printed(len(printed))


def pages(heading: str, text: str) -> list[str]:
    """The text as pages that no printer takes for a program.

    Each begins with our own heading, so it cannot pass for PostScript or PDF, and has no control characters.
    """
    lines = [
        part
        for line in text.expandtabs(4).rstrip().splitlines()
        for part in textwrap.wrap(_plain(line), COLUMNS, drop_whitespace=False) or [""]
    ]
    room = LINES - _HEADING_LINES
    bodies = [lines[at : at + room] for at in range(0, len(lines), room)]
    return [
        "\n".join([f"Page {number} of {len(bodies)} for {_plain(heading)}"[:COLUMNS], "", *body, ""])
        for number, body in enumerate(bodies, 1)
    ]


def _plain(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)
