"""Keeps the contests' time: turns each start, freeze and deadline into an event as the clock reaches it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from judged.contest.model import Contest
from judged.services.events import Service
from judged.services.languages import Languages
from judged.store import contests, teams
from judged.store.database import Connection, StorageError
from judged.store.events import Event

_LONGEST_SLEEP_SECONDS = 30  # the wall clock may be stepped meanwhile


@dataclass
class Timekeeper(Service):
    languages: Languages

    def __post_init__(self) -> None:
        self._edited = asyncio.Event()
        self.events.listeners.append(self._heard)

    async def run(self) -> None:
        """Emits each contest's moments as they come, and pins its toolchains at the start."""
        before = self.clock()
        while True:
            self._edited.clear()
            db, now, ahead = self.db.reader, self.clock(), []
            for contest, start in _scheduled(db):
                moments = _moments(db, contest, start, before)
                ahead += [moment for moment, _ in moments if moment > now]
                with suppress(StorageError):  # on a full disk, the first submission pins them
                    for team in {team for moment, team in moments if before < moment <= now}:
                        await self.db.write(
                            partial(self.events.emit, kind="moment", contest=contest.id, team=team)
                        )
                    if contest.phase(now) == "running":
                        await self.languages.pin(contest)
            before = now
            sleep = min((min(ahead) - self.clock()) / 1000, _LONGEST_SLEEP_SECONDS) if ahead else None
            with suppress(TimeoutError):
                async with asyncio.timeout(sleep):
                    await self._edited.wait()

    def _heard(self, events: Sequence[Event]) -> None:
        if any(event.kind in ("contest", "team") for event in events):
            self._edited.set()


def windows(db: Connection) -> list[range]:
    """The time from each contest's start to its last team's deadline."""
    return [range(start, teams.last_deadline_ms(db, contest) or 0) for contest, start in _scheduled(db)]


def _moments(db: Connection, contest: Contest, start: int, since: int) -> set[tuple[int, str | None]]:
    """When the clock alone changes something, each with the one team that it concerns, if it is only one."""
    if (teams.last_deadline_ms(db, contest) or 0) <= since:
        return set()
    moments: set[tuple[int, str | None]] = {
        (start, None),
        (start + contest.duration_ms - contest.freeze_ms, None),
    }
    for team in None, *teams.with_own_deadline(db, contest):
        due, whose = start + contest.due_at(team), team.id if team and team.opened_ms else None
        moments |= {(due + late_ms, whose) for late_ms in (0, *(step.until_ms for step in contest.late))}
    return moments


def _scheduled(db: Connection) -> list[tuple[Contest, int]]:
    return [(one, one.start_ms) for one in contests.every(db) if one.start_ms is not None and not one.draft]
