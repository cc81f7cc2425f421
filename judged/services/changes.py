"""Who is concerned by each event, so that an open page knows when it is out of date.

A page is told only that something has changed, and then asks again with its viewer's own rights. A team is
not even told that much about another team's results, which may be frozen.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from judged.schema.accounts import Account
from judged.services import permissions
from judged.services.events import Event, Service, Signal
from judged.store import accounts, teams


@dataclass
class Changes(Service):
    def __post_init__(self) -> None:
        self.events.listeners.append(self._heard)

    def signals(self, viewer: Account, contest_id: str | None) -> list[Signal]:
        """The signals that fire when a page may be out of date, in this contest or outside any."""
        signal = self.events.signal
        own = [signal("account", viewer.id), signal("problems")]
        if contest_id is None:
            return [*own, signal("contests"), *(signal(*topic) for topic in self._concerns(viewer))]
        id = permissions.contest_for(self.db.reader, viewer, contest_id).id
        if permissions.is_jury(viewer, id):
            return [*own, signal("jury", id)]
        team = self.db.recall(teams.of_account, id, viewer.id)
        return [*own, signal("contest", id), *([signal("team", id, team.id)] if team else [])]

    def _concerns(self, viewer: Account) -> list[tuple[str, ...]]:
        """What pages outside a contest show of contests: a team's marks, a grade book, a rejudge."""
        if permissions.is_jury(viewer):
            return [("anything",)]
        played = [("team", *place) for place in self.db.recall(accounts.teams_of, viewer.id)]
        return [*played, *(("jury", id) for id, _ in viewer.staff if permissions.is_jury(viewer, id))]

    def _heard(self, events: Sequence[Event]) -> None:
        fire = self.events.fire
        fire("anything")
        for event in events:
            fire("jury", event.contest)
            if event.account:
                fire("account", event.account)
            if event.team:
                fire("team", event.contest, event.team)
            elif event.kind in ("contest", "moment", "results", "clarification"):
                fire("contest", event.contest)
            if event.kind in ("contest", "moment", "results") and not event.team:
                fire("contests")
            if event.kind == "problem" or (event.kind == "results" and not event.contest):
                fire("problems")
