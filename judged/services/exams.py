"""Exams: contests that are open only to some networks, or shut their students out of everything else.

Every caller passes `Exams.admit`, which notes on the account what holds for this request. `permissions` does
the rest, so no route has to know of exams.
"""

from typing import NamedTuple

from msgspec.structs import replace

from judged.addresses import is_within, party
from judged.contest.model import Contest
from judged.log import log
from judged.schema.accounts import Account, Readmitted
from judged.services import permissions
from judged.services.accounts import account_named, token_digest
from judged.services.events import Service
from judged.services.refusals import conflict
from judged.store import accounts, contests, devices, teams
from judged.store.database import Connection
from judged.store.devices import Device


class Visit(NamedTuple):
    """Where a request comes from."""

    address: str
    token: str = ""
    # The contest that a page belongs to, so that a forgotten tab on another page does not become the
    # student's device. None: the request is no page's, and may be about any.
    contest: str | None = None


class Exams(Service):
    async def admit(self, account: Account, visit: Visit | None) -> Account:
        """The account, with the exams that bind it now. With no `visit`, an admin is acting as it."""
        db, now, sitting, barred = self.db.reader, self.clock(), [], []
        for contest in self.db.recall(_exams):
            if contest.phase(now) == "upcoming" or permissions.only_works_for(db, account, contest):
                continue
            if now >= (self.db.recall(_last_deadline_ms, contest.id) or 0):
                continue
            sits = contest.exclusive and permissions.plays(db, account, contest, now)
            sitting += [contest.id] * sits
            if visit and contest.networks and not is_within(visit.address, contest.networks):
                barred.append(
                    (contest.id, f"is open only to the exam's network, and you are at {visit.address}")
                )
            elif visit and sits and (reason := await self._check_device(contest, account, visit)):
                barred.append((contest.id, reason))
        if not (sitting or barred):
            return account
        staff = () if sitting else account.staff  # an assistant who sits an exam is a student meanwhile
        return replace(account, staff=staff, sitting=tuple(sitting), barred=tuple(barred))

    async def _check_device(self, contest: Contest, account: Account, visit: Visit) -> str | None:
        """Why this is not the student's device, if it is not. The first to open the exam becomes that."""
        this = Device(token_digest(visit.token), party(visit.address))

        def write(db: Connection) -> Device:
            if first := devices.get(db, contest, account.id):
                return first
            devices.save(db, contest, account.id, this)
            log("exam_opened", contest=contest.id, user=account.name, address=visit.address)
            return this

        device = devices.get(self.db.reader, contest, account.id)
        if device is None and visit.contest is not None and visit.contest.lower() != contest.id.lower():
            return "has yet to be opened; open it from the front page"
        if (device or await self.db.write(write)) != this:
            return "was opened under another login or on another device; ask the staff to let you in again"
        return None

    async def readmit(self, actor: Account, id: str, name: str) -> Readmitted:
        """Logs a student's device out, and lets the next one that opens the exam take its place."""

        def write(db: Connection) -> Readmitted:
            contest, account = permissions.contest_for(db, actor, id, "direct"), account_named(db, name)
            if (device := devices.get(db, contest, account.id)) is None:
                raise conflict(f"{account.name} is on no device in {contest.id}, so the next one gets in")
            devices.forget(db, contest, account.id)
            accounts.end_session(db, device.login)
            self.events.emit(db, "account", account=account.id)
            self.events.audit(
                db, actor, "readmit", f"{account.name}, who was at {device.address}", contest.id
            )
            return Readmitted(account.name, device.address)

        return await self.db.write(write)


def _exams(db: Connection) -> list[Contest]:
    return [one for one in contests.every(db) if (one.networks or one.exclusive) and not one.draft]


def _last_deadline_ms(db: Connection, id: str) -> int | None:
    contest = contests.get(db, id)
    return teams.last_deadline_ms(db, contest) if contest else None
