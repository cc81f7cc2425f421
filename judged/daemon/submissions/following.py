"""The events of one submission, for one viewer."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from judged.daemon.core import Daemon
from judged.daemon.submissions import views
from judged.daemon.submissions.views import CaseView, Status
from judged.store import submissions
from judged.store.accounts import Account

_TICK_SECONDS = 0.5  # places in line are looked up this often, since every claim would change them all

Event = tuple[Literal["status", "case_result", "verdict"], object]


class StatusEvent(Struct, frozen=True):
    submission_id: int
    status: Status
    queue_position: int | None
    cases_total: int | None


async def follow(daemon: Daemon, viewer: Account, id: int) -> AsyncGenerator[list[Event]]:
    """Everything so far, then what is new, up to the verdict. An empty list says that nothing is.

    It ends early if the daemon stops or the submission is deleted. After a failed attempt, cases start again
    from number 1.
    """
    told: StatusEvent | None = None
    sent = token = 0
    with daemon.live.following(id) as news:
        while (submission := submissions.get(daemon.db.reader, id)) and daemon.policy.may_see(
            viewer, submission
        ):
            news.clear()
            if submission.token != token:
                sent, token = 0, submission.token
            level, status = views.sight(daemon, viewer, submission), views.status_of(daemon, submission)
            if status == "Done":
                final = views.view(daemon, viewer, submission)
                first: list[Event] = (
                    [] if told else [("status", StatusEvent(id, status, None, final.cases_total))]
                )
                yield [*first, *_case_events(final.cases[sent:], sent), ("verdict", final)]
                return
            progress = (
                daemon.live.progress_of(submission) if status == "Running" and level != "verdict" else None
            )
            position = daemon.line.position(id) if status == "Queued" else None
            now = StatusEvent(id, status, position, progress.cases_total if progress else None)
            cases = views.case_views(progress.cases, level, sent) if progress else ()
            changed: list[Event] = [] if now == told else [("status", now)]
            yield changed + _case_events(cases, sent)
            told, sent = now, sent + len(cases)
            if daemon.closing.is_set() and not news.is_set():
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(_TICK_SECONDS):
                    await news.wait()


def _case_events(cases: tuple[CaseView, ...], before: int) -> list[Event]:
    numbered = enumerate(cases, before + 1)
    return [("case_result", {"number": number, **msgspec.to_builtins(case)}) for number, case in numbered]
