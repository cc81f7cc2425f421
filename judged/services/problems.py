"""Problems, as callers see them, and the admin's work on problems."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import asdict

from judged.contest.model import Contest
from judged.contest.times import spoken_moment
from judged.errors import InputError
from judged.judging.selection import language_for
from judged.languages import Language, codes, self_test_source
from judged.packages.model import File, Problem
from judged.schema.accounts import Account
from judged.schema.problems import (
    ProblemList,
    ProblemSummary,
    ProblemView,
    SampleView,
    StarterCode,
    StatementView,
    VersionView,
    WaitingPackage,
)
from judged.services import permissions
from judged.services.catalog import Catalog, Upload, kept_time_limit_ms, summary
from judged.services.contests import Contests
from judged.services.events import Service
from judged.services.languages import Languages
from judged.services.refusals import Refusal, conflict, not_found
from judged.services.watcher import Watcher
from judged.source import unmarked
from judged.store import contests, versions
from judged.store.database import Connection
from judged.worker.loading import Snapshot

INLINE_BYTES = 256 << 10  # of a sample file or a statement; the files endpoint has all of it
_LOADING_SECONDS = 20


class ServedProblem(NamedTuple):
    """The current version of a problem that a caller has been found to be allowed to read."""

    version: versions.Version
    problem: Problem
    folder: Path  # in which its files are kept
    contest: Contest | None = None  # in which it is read


@dataclass
class Problems(Service):
    catalog: Catalog
    contests: Contests
    languages: Languages
    watcher: Watcher | None

    # Reading

    def listing(self, account: Account) -> ProblemList:
        db, now = self.db.reader, self.clock()
        found = self._listed(lambda slug: permissions.may_read_problem(db, account, slug, now))
        if not permissions.reaches(account, None):  # an exam closes what no contest holds, too
            found = [one for one in found if permissions.may_read_problem(db, account, one.slug, now)]
        return ProblemList(found, self.waiting() if permissions.may(account, "set up") else UNSET)

    def for_practice(self, account: Account) -> list[ProblemSummary]:
        if not permissions.reaches(account, None):
            return []
        return self._listed(lambda slug: permissions.is_open_for_practice(self.db.reader, slug, self.clock()))

    async def find(self, account: Account, name: str, contest: Contest | None = None) -> ServedProblem:
        """A problem by its slug or, in a contest as the account is shown it, by its label."""
        slug = permissions.problem_in(contest, name).id if contest else name
        if not permissions.may_read_problem(self.db.reader, account, slug, self.clock()):
            raise not_found(f"problem {slug}")
        version = await self.current(slug)
        return ServedProblem(version, self.catalog.problem(version.id), self.catalog.data.snapshots, contest)

    async def find_meant(self, account: Account, name: str, contest_id: str | None) -> ServedProblem:
        """As `find`. With no contest named, a player of a running contest means that one's problem."""
        id = contest_id or self.contest_meant(account, name)
        return await self.find(account, name, self.contests.show(account, id) if id else None)

    def contest_meant(self, account: Account, name: str) -> str | None:
        """The id of the running contest whose problem a player means by this name or label."""
        db, now = self.db.reader, self.clock()
        for contest in self.db.recall(contests.every):
            if not (listed := contest.problem(name)) or permissions.is_jury(account, contest.id):
                continue
            if account.sitting and contest.id not in account.sitting:
                continue
            other = self.db.recall(versions.current, name) and permissions.may_read_problem(
                db, account, name, now
            )
            if (name in listed.names or not other) and permissions.plays(db, account, contest, now):
                return contest.id
        return None

    async def current(self, slug: str) -> versions.Version:
        """The current version, for a caller who has been admitted. One that is being loaded is waited for."""
        for _ in range(_LOADING_SECONDS * 20):
            if version := self.db.recall(versions.current, slug):
                return version
            if not self.watcher or not self.watcher.hurry(slug):
                raise not_found(f"problem {slug}")
            await asyncio.sleep(0.05)
        raise Refusal(503, "loading", f"the judge is still loading problems, and {slug} is not ready yet", 5)

    async def describe(self, served: ServedProblem) -> ProblemView:
        problem, samples, statement = served.problem, [], None
        for sample in problem.samples:
            parts = sample.input, sample.answer, sample.interaction
            given, answer, interaction = map(self._text, parts)
            cut = any(file and file.size > INLINE_BYTES for file in parts)
            samples.append(
                SampleView(
                    name=sample.name, input=given, answer=answer, interaction=interaction, truncated=cut
                )
            )
        if written := problem.statement:
            body = None if written.format == "pdf" else self._text(written.files[written.main])
            statement = StatementView(format=written.format, file=f"statement/{written.main}", text=body)
        languages = await self.languages_of(served)
        return ProblemView(
            **asdict(summary(served.version)),
            output_limit_mib=problem.limits.output_mib,
            source_limit_kib=problem.limits.source_kib,
            scored=problem.scored,
            interactive=problem.interactor is not None,
            output_only=problem.output_only,
            input_file=problem.input_name,
            output_file=problem.output_name,
            languages=[language.id for language in languages],
            statement=statement,
            samples=samples,
            files=sorted(_public_files(problem)),
            function=problem.function,
            starter_code=self.starter_code(problem, languages),
        )

    def starter_code(self, problem: Problem, languages: list[Language]) -> dict[str, StarterCode]:
        """By language id, the source in attachments/templates/, where that is one file that could be sent."""
        folders: dict[str, list[str]] = {}
        for name in problem.attachments:
            if name.startswith("templates/"):
                folders.setdefault(name.split("/")[1].lower(), []).append(name)
        found = {}
        for language in languages:
            names = next((folders[code] for code in (*codes(language), "default") if code in folders), [])
            sources = [name for name in names if name.endswith(tuple(language.extensions))]
            if len(sources) == 1 and (file := problem.attachments[sources[0]]).size <= INLINE_BYTES:
                found[language.id] = StarterCode(f"attachments/{sources[0]}", self._text(file) or "")
        return found

    async def public_file(self, account: Account, slug: str, name: str) -> Path:
        """Where a statement's file, a sample or an attachment is kept."""
        if (file := _public_files((await self.find(account, slug)).problem).get(name)) is None:
            raise not_found(f"file {name}")
        return self.catalog.data.snapshots / file.path

    async def history(self, actor: Account, slug: str) -> list[VersionView]:
        permissions.require(actor, "see everything")
        kept = versions.history(self.db.reader, (await self.find(actor, slug)).version.problem)
        return [VersionView(one.number, one.digest, one.created_ms) for one in kept]

    def waiting(self) -> list[WaitingPackage]:
        """The packages whose folder is not what is served, for admins."""
        folders = versions.folders(self.db.reader, noted=True).items()
        found = [(path, folder.slug, folder.note or "") for path, folder in folders]
        for slug, until_ms in versions.embargoes(self.db.reader, self.clock()).items():
            held_back = f"it is held back from practice by its embargo, until {spoken_moment(until_ms)}"
            found.append((versions.folder_of(self.db.reader, slug) or Path(slug), slug, held_back))
        found += self.watcher.unfinished() if self.watcher else []
        return [WaitingPackage(bytes(path).decode(errors="replace"), slug, why) for path, slug, why in found]

    # Languages

    async def languages_of(self, served: ServedProblem) -> list[Language]:
        """Those that a worker has, and that the problem and its contest allow."""
        allowed = []
        for language in [] if served.problem.output_only else await self.languages.offered(served.contest):
            with suppress(InputError):
                allowed.append(language_for(served.problem, self_test_source(language), jury=False))
        return allowed

    # Publishing

    async def upload(self, actor: Account, slug: str, upload: Upload) -> ProblemSummary:
        permissions.require(actor, "set up")
        limit_ms = upload.time_limit_ms or kept_time_limit_ms(self.db.reader, slug)
        return await self.catalog.publish_upload(actor, slug, upload._replace(time_limit_ms=limit_ms))

    async def publish(self, actor: Account, slug: str) -> ProblemSummary:
        """Publishes the problem's package in the problems folder as it is now, whatever the change."""
        permissions.require(actor, "set up")
        path = versions.folder_of(self.db.reader, slug)
        if path is None or self.watcher is None or not path.is_relative_to(self.watcher.root):
            raise not_found(f"package {slug} in the daemon's problems folder")
        package = Snapshot(
            bytes(path), bytes(self.watcher.root), slug, kept_time_limit_ms(self.db.reader, slug)
        )
        return await self.catalog.publish(actor, package, folder=path)

    async def delete(self, actor: Account, slug: str) -> None:
        """Stops serving a problem. Its submissions keep their verdicts."""
        permissions.require(actor, "set up")

        def write(db: Connection) -> None:
            if versions.current(db, slug) is None:
                raise not_found(f"problem {slug}")
            if contests.holding(db, slug):
                raise conflict(f"{slug} belongs to a contest; delete the contest first")
            versions.withdraw(db, slug)
            self.events.emit(db, "problem", problem=slug)
            self.events.audit(db, actor, "delete problem", slug)

        await self.db.write(write)
        await self.catalog.prune()

    def _listed(self, shown: Callable[[str], bool]) -> list[ProblemSummary]:
        """The served problems. `shown` is asked only of those that a contest or an embargo holds."""
        db = self.db.reader
        with db:  # one snapshot, or a problem could be listed before the contest that hides it is
            held, served = versions.closable(db), versions.served(db)
            hidden = {slug for slug in held if not shown(slug)}
        return [summary(version) for version in served if version.problem not in hidden]

    def _text(self, file: File | None) -> str | None:
        if file is None:
            return None
        with (self.catalog.data.snapshots / file.path).open("rb") as opened:
            return unmarked(opened.read(INLINE_BYTES)).decode(errors="replace")


def _public_files(problem: Problem) -> dict[str, File]:
    """All that a contestant may download, by name."""
    files = {f"attachments/{name}": file for name, file in problem.attachments.items()}
    if problem.statement:
        files |= {f"statement/{name}": file for name, file in problem.statement.files.items()}
    for sample in problem.samples:
        parts = {"in": sample.input, "ans": sample.answer, "interaction": sample.interaction}
        stem = sample.name.removeprefix("sample/")
        files |= {f"samples/{stem}.{suffix}": file for suffix, file in parts.items() if file}
    return files
