"""A contest's own staff: its jury and its balloon runners."""

from judged.schema.accounts import Account, StaffList, StaffRole
from judged.services import permissions
from judged.services.accounts import account_named
from judged.services.events import Service
from judged.services.refusals import conflict
from judged.store import staff, teams
from judged.store.database import Connection


class Staff(Service):
    def listing(self, actor: Account, id: str) -> StaffList:
        contest = permissions.contest_for(self.db.reader, actor, id, "see everything")
        return StaffList(staff.every(self.db.reader, contest.id))

    async def appoint(self, actor: Account, id: str, name: str, role: StaffRole | None) -> StaffList:
        """Gives an account a role in this contest alone or, with None, takes it away."""

        def write(db: Connection) -> StaffList:
            contest, account = permissions.contest_for(db, actor, id, "set up"), account_named(db, name)
            if role and teams.of_account(db, contest.id, account.id):
                raise conflict(f"{account.name} plays in {contest.id}, so cannot be of its staff")
            staff.appoint(db, contest.id, account.id, role)
            self.events.emit(db, "account", account=account.id)
            self.events.audit(db, actor, "set staff", f"{account.name}: {role or 'removed'}", contest.id)
            return StaffList(staff.every(db, contest.id))

        return await self.db.write(write)
