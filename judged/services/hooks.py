"""What the dispatcher needs to know of contests, and how its results become events."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from judged.dispatch.jobs import Terms
from judged.dispatch.toolchains import SANDBOX_PIN
from judged.services.events import Service
from judged.services.images import in_images
from judged.services.timekeeper import windows
from judged.store import contests
from judged.store.database import Connection
from judged.store.events import Event
from judged.store.submissions import Submission
from judged.words import Feedback
from judged.worker.messages import InImages


@dataclass
class ContestHooks(Service):
    feedback_of: Callable[[Submission], Feedback]

    def terms(self, db: Connection, submission: Submission) -> Terms:
        all_shown = self.feedback_of(submission) == "full"
        contest = contests.get(db, submission.contest) if submission.contest else None
        images = in_images(db, contest)
        if contest is None:
            return Terms(images=images, all_shown=all_shown)
        pinned = contests.toolchains(db, contest.id) or {}
        return Terms(
            time_multipliers=contest.language_multipliers,
            toolchain=None if submission.language in images.profiles else pinned.get(submission.language),
            backend=pinned.get(SANDBOX_PIN),
            images=images,
            all_shown=all_shown,
        )

    def images_of(self, slug: str) -> InImages:
        holders = sorted(contests.holding(self.db.reader, slug), key=lambda contest: not contest.draft)
        return in_images(self.db.reader, holders[0] if holders else None)

    def contest_on(self) -> bool:
        now = self.clock()
        return any(now in window for window in self._windows)

    def judged(self, db: Connection, submission_id: int) -> None:
        self.events.emit_for_submission(db, submission_id)

    def __post_init__(self) -> None:
        self._windows = windows(self.db.reader)
        self.events.listeners.append(self._heard)

    def _heard(self, events: Sequence[Event]) -> None:
        if any(event.kind == "contest" for event in events):
            self._windows = windows(self.db.reader)
