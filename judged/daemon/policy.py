"""Who may read and submit what, how much they are told, and on what terms a job is judged."""

from typing import TYPE_CHECKING

from msgspec import Struct

from judged.daemon.refusal import not_found
from judged.daemon.settings import Feedback
from judged.store.accounts import Account
from judged.store.submissions import Filter, Lane, Mode, Submission

if TYPE_CHECKING:
    from judged.daemon.core import Daemon


class Admission(Struct, frozen=True, kw_only=True):
    problem: str  # its slug
    created_ms: int
    owner: str  # who takes turns and is limited
    lane: Lane = "practice"
    contest: str | None = None
    team: str | None = None
    languages: tuple[str, ...] | None = None  # None: all that the problem allows


class Terms(Struct, frozen=True, kw_only=True):
    time_multipliers: dict[str, float] = {}
    toolchain: str | None = None  # a worker that finds another fingerprint holds the job back
    hold: str | None = None  # why the job must wait, until `Daemon.release_held`


class Policy:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon

    def may_read(self, account: Account, slug: str) -> bool:
        """To someone who may not, the problem does not exist."""
        return True

    async def admit(self, account: Account, problem: str, contest: str | None, mode: Mode) -> Admission:
        """Decides on every submission and sample run, before its problem is looked up."""
        if contest is not None:
            raise not_found(f"contest {contest}")
        if not self.may_read(account, problem):
            raise not_found(f"problem {problem}")
        return Admission(problem=problem, created_ms=self._daemon.clock(), owner=f"user {account.id}")

    def may_see(self, account: Account, submission: Submission) -> bool:
        return account.has("jury") or submission.account == account.id

    def own(self, account: Account, contest: str | None) -> Filter:
        """Which submissions make up an account's history."""
        return Filter(account=account.id, contest=contest)

    def feedback(self, submission: Submission) -> Feedback:
        """The level for those who may see the submission and are not of the jury."""
        daemon = self._daemon
        return daemon.catalog.problem(submission.version).feedback or daemon.settings.feedback

    def terms(self, submission: Submission) -> Terms:
        return Terms()

    def contest_on(self) -> bool:
        return False

    def needs_publish(self, slug: str) -> bool:
        """Whether an edit of the problem's folder waits for `judge problem publish`."""
        return False
