"""Taking a submission in: who may send it, whether a worker could judge it, and storing it."""

import hashlib
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from judged.contest.model import Contest
from judged.dispatch.dispatcher import Dispatcher
from judged.errors import InputError
from judged.judging.results import JudgingOptions
from judged.judging.selection import language_for, select_tests
from judged.log import log, log_sparingly
from judged.packages.model import Problem
from judged.schema.accounts import Account
from judged.schema.submissions import MAX_INPUT_BYTES, OUTPUT, NewSubmission, Receipt
from judged.services import permissions
from judged.services.events import Service
from judged.services.feedback import stage_of
from judged.services.languages import Languages
from judged.services.problems import Problems
from judged.services.quotas import Usage
from judged.services.refusals import conflict, forbidden, not_found, too_large
from judged.services.teams import registered
from judged.source import Source
from judged.store import submissions
from judged.store.database import Connection
from judged.store.line import Line
from judged.store.submissions import Arrival, Submission, Work

MAX_KEY_LENGTH = 200


@dataclass
class Intake(Service):
    problems: Problems
    languages: Languages
    usage: Usage
    line: Line
    dispatcher: Dispatcher

    async def submit(self, account: Account, wanted: NewSubmission, key: str | None = None) -> Receipt:
        """Queues a submission, and returns once it would survive a power cut."""
        if key is not None and not (0 < len(key) <= MAX_KEY_LENGTH and key.isprintable()):
            raise InputError(f"an idempotency key is 1 to {MAX_KEY_LENGTH} printable characters")
        hashed = hashlib.sha256(msgspec.msgpack.encode(wanted, order="sorted")).digest() if key else None
        try:
            return await self._submit(account, wanted, key, hashed)
        except InputError as error:
            # A repeat gets the first answer even when the limits or the contest's clock would now refuse it.
            if repeated := _earlier(self.db.reader, account, key, hashed):
                return Receipt(repeated.id, stage_of(repeated, self.dispatcher.live))
            self.dispatcher.meter.add("refused")
            log_sparingly("refused", account.id, user=account.name, problem=wanted.problem_id, reason=error)
            raise

    async def _submit(
        self, account: Account, wanted: NewSubmission, key: str | None, hashed: bytes | None
    ) -> Receipt:
        now = self.clock()
        slug, contest = self._admit(account, wanted, now)
        plays = contest is not None and not permissions.is_jury(account, contest.id)
        if contest and plays:
            await self.languages.pin(contest)
        version = await self.problems.current(slug)
        if not (contest or permissions.is_jury(account)) and (version.embargo_ms or 0) > now:  # just loaded
            raise not_found(f"problem {slug}")
        problem = self.problems.catalog.problem(version.id)
        language, work = await self._checked(
            problem, wanted, contest, contest.languages if contest and plays else ()
        )
        self.usage.check_disk()

        def write(db: Connection) -> Submission | Arrival:
            if repeated := _earlier(db, account, key, hashed):
                return repeated
            team = None
            if contest and plays:  # asked again, since the contest or its team may have gone meanwhile
                current = permissions.contest_for(db, account, contest.id)
                team = registered(db, self.events, account, current, now)
            arrival = Arrival(
                account=account.id,
                problem=version.problem,
                version=version.id,
                language=language,
                mode=wanted.mode,
                lane="contest" if team else "practice",
                owner=f"team {contest.id}/{team.id}" if contest and team else f"user {account.id}",
                contest=contest.id if contest else None,
                team=team.id if team else None,
                created_ms=now,
                key=key,
                request=hashed,
            )
            self.usage.check_queue(self.line.depth(arrival.lane))
            self.usage.count(
                account, arrival.owner, "submissions" if wanted.mode == "submit" else "sample runs"
            )
            added.append(submissions.add(db, arrival, work))
            self.events.emit_for_submission(db, added[0], "submission")
            return arrival

        added: list[int] = []
        stored = await self.db.write(write)
        if isinstance(stored, Submission):
            return Receipt(stored.id, stage_of(stored, self.dispatcher.live))
        self.dispatcher.meter.add("accepted")
        log(
            "accepted",
            submission=added[0],
            user=account.name,
            problem=slug,
            language=language,
            lane=stored.lane,
        )
        return Receipt(added[0], "Queued")

    def _admit(self, account: Account, wanted: NewSubmission, now_ms: int) -> tuple[str, Contest | None]:
        """The problem's slug and the contest, if the account may submit there now."""
        db, name = self.db.reader, wanted.problem_id
        jury = permissions.is_jury(account, wanted.contest_id)
        if wanted.jury and not jury:
            raise forbidden("only the jury may send a jury solution")
        if wanted.contest_id is None:
            if not jury:
                self._check_practice(account, name, now_ms)
            return name, None
        contest = permissions.contest_for(db, account, wanted.contest_id)
        if not jury:  # first, or the answer would tell which problems there are
            permissions.check_started(contest, now_ms)
            permissions.check_own_time(db, account, contest, now_ms)
        slug = permissions.problem_in(contest, name).id
        if not jury:
            permissions.playing_team(db, account, contest, now_ms)
        return slug, contest

    def _check_practice(self, account: Account, slug: str, now_ms: int) -> None:
        # A forgotten --contest must not earn an "Accepted" on an earlier problem of the same name.
        if contest_id := self.problems.contest_meant(account, slug):
            raise forbidden(f"{slug} takes contest submissions only; add --contest {contest_id}")
        permissions.check_reach(account, None)
        if not permissions.is_open_for_practice(self.db.reader, slug, now_ms):
            if showing := permissions.showing(self.db.reader, account, slug, now_ms):
                raise forbidden(
                    f"contest {showing[-1].id} has ended, and {slug} is not yet open for practice"
                )
            raise not_found(f"problem {slug}")

    async def _checked(
        self, problem: Problem, wanted: NewSubmission, contest: Contest | None, allowed: tuple[str, ...]
    ) -> tuple[str, Work]:
        """The language's id and the work. Raises InputError if no worker could judge it."""
        if (wanted.source is None) == (wanted.files is None):
            raise InputError("send either `source` or `files`")
        files = wanted.files if wanted.source is None else {"main": wanted.source.encode()}
        if not files:
            raise InputError("the source is empty")
        if wanted.source is not None and wanted.language is None and not problem.output_only:
            raise InputError("say which `language` the source is in")
        source = Source(files, wanted.language, wanted.entry)

        given = None if wanted.input is None else wanted.input.encode()
        if given is not None and wanted.mode != "run":
            raise InputError('`input` goes only with the mode "run"')
        if given and len(given) > MAX_INPUT_BYTES:
            raise too_large(f"the input is over the limit of {MAX_INPUT_BYTES >> 10} KiB")
        if wanted.mode == "run":
            select_tests(problem, JudgingOptions(samples_only=True, input=given))
        if problem.output_only:
            return OUTPUT, Work(source)

        size, limit = sum(map(len, files.values())), problem.limits.source_kib
        if size > limit << 10 and not wanted.jury:
            raise too_large(f"the source has {size:,} bytes, which is over the limit of {limit} KiB")
        language = language_for(problem, source, wanted.jury)
        if allowed and language.id not in allowed:
            raise InputError(f"{language.name} is not allowed here; use {', '.join(allowed)}")
        await self.languages.require(language, contest)
        if wanted.source is not None:
            source = replace(source, files={f"main{language.extensions[0]}": files["main"]})
        return language.id, Work(replace(source, language=language.id), given, wanted.jury)


def _earlier(db: Connection, account: Account, key: str | None, hashed: bytes | None) -> Submission | None:
    """The submission that was made with this idempotency key before, if there is one."""
    found = submissions.with_key(db, account.id, key) if key else None
    if found and found.request != hashed:
        raise conflict(f"this key was already used, for submission {found.id}, with a different request")
    return found
