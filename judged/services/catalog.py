"""The versions of the problems that the daemon serves: publishing, reading and pruning them."""

import asyncio
import re
import tempfile
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from judged.contest.model import Contest, ContestProblem
from judged.errors import InputError
from judged.log import log
from judged.packages.model import Problem
from judged.schema.accounts import Account
from judged.schema.problems import ProblemSummary
from judged.services import permissions
from judged.services.events import Events, Service
from judged.services.quotas import Usage
from judged.services.refusals import conflict, too_large
from judged.store import contests, images, versions
from judged.store.database import Connection, StorageError
from judged.store.events import Event
from judged.store.folder import DataFolder
from judged.store.versions import Folder, Version
from judged.worker import files
from judged.worker.loading import Loader, Snapshot

MAX_UPLOAD_BYTES = 4 << 30
_SLUG = re.compile(r"\w[\w.+-]{0,59}")

SlugChooser = Callable[[Connection, Problem], Problem]  # may give a problem another slug as it is published


class Upload(NamedTuple):
    """A package's zip file or an image, on its way from a client."""

    chunks: AsyncIterator[bytes]
    size: int | None  # as announced
    time_limit_ms: int | None  # holds where the package states none


@dataclass
class Catalog(Service):
    """Stores and reads versions of problems, for services that have checked the caller's permission."""

    data: DataFolder
    usage: Usage
    loader: Loader

    def __post_init__(self) -> None:
        self.problem = lru_cache(maxsize=256)(
            partial(versions.problem, self.db.reader)
        )  # by the version's id
        self._pruning = asyncio.Lock()
        self._keepers = 0
        self.events.listeners.append(self._heard)

    def store(self, db: Connection, problem: Problem) -> Version:
        """Makes a problem, whose files are stored, the current version."""
        before = versions.current(db, problem.slug)
        version = versions.publish(db, problem, self.clock())
        for contest in contests.note_version(db, problem):
            self.events.emit(db, "contest", contest)
        if version != before:
            self.events.emit(db, "problem", problem=version.problem)
            log("published", problem=version.problem, version=version.number)
        return version

    async def publish_upload(
        self, actor: Account, slug: str, upload: Upload, place: SlugChooser | None = None
    ) -> ProblemSummary:
        if not _SLUG.fullmatch(slug):
            raise InputError(f"{slug} cannot be a problem's name; use letters, digits, '.', '_' and '-'")
        async with self.spooled(upload, f"{slug}.zip", "package", MAX_UPLOAD_BYTES) as archive:
            package = Snapshot(bytes(archive), None, slug, upload.time_limit_ms)
            try:
                return await self.publish(actor, package, place)
            except InputError as error:  # the uploader knows nothing of the spool
                raise InputError(str(error).replace(f"{archive.parent}/", "")) from None

    @asynccontextmanager
    async def spooled(self, upload: Upload, name: str, what: str, most_bytes: int) -> AsyncIterator[Path]:
        """Receives an upload into a private file of that name, which goes when the block ends."""
        with tempfile.TemporaryDirectory(dir=self.data.spool) as spool:
            with open(path := Path(spool, name), "wb") as file:
                path.chmod(0o600)
                async for chunk in upload.chunks:
                    if max(upload.size or 0, file.tell() + len(chunk)) > most_bytes:
                        raise too_large(f"the {what} is over the limit of {most_bytes >> 30} GiB")
                    self.usage.check_disk()
                    await asyncio.to_thread(file.write, chunk)
            yield path

    async def publish(
        self, actor: Account, package: Snapshot, place: SlugChooser | None = None, folder: Path | None = None
    ) -> ProblemSummary:
        """Reads a package and serves it. `folder` is its path, if it lies in the problems folder."""

        def write(db: Connection) -> Version:
            problem = place(db, taken.problem) if place else taken.problem
            version = self.store(db, problem)
            if problem.slug != taken.problem.slug:
                for contest in contests.holding(db, problem.slug):
                    self.events.emit(db, "contest", contest.id)
            if folder:
                versions.set_folder(db, folder, Folder(version.problem, taken.stamp))
            elif versions.folder_of(db, version.problem):  # the upload may be the change that waits there
                self.events.emit(db, "folder", problem=version.problem)
            for id in [one.id for one in contests.holding(db, version.problem)] or (None,):
                self.events.audit(db, actor, "publish", f"{version.problem} version {version.number}", id)
            return version

        async with self.keeping_files():
            taken = await self.loader.take(package)
            version = await self.db.write(write)
        await self.prune()
        return summary(version)

    @asynccontextmanager
    async def keeping_files(self) -> AsyncIterator[None]:
        """Puts off pruning, for work on files that no version names yet, or may soon cease to."""
        async with self._pruning:
            self._keepers += 1
        try:
            yield
        finally:
            self._keepers -= 1

    async def prune(self) -> None:
        """Removes the versions that nothing refers to, with their files."""
        async with self._pruning:
            if not self._keepers:
                with suppress(StorageError):
                    if count := await self.db.write(versions.prune, heavy=True):
                        log("pruned", versions=count)
                    await self.db.read(
                        lambda db: files.prune(self.data.snapshots, versions.files(db) | images.files(db))
                    )

    def _heard(self, events: Sequence[Event]) -> None:
        if any(event.kind == "problem" for event in events):
            self.problem.cache_clear()  # so that a deleted problem does not stay in memory


def summary(version: Version) -> ProblemSummary:
    return ProblemSummary(
        slug=version.problem,
        title=version.title,
        version=version.number,
        time_limit_ms=version.time_limit_ms,
        memory_limit_mib=version.memory_limit_mib,
    )


def kept_time_limit_ms(db: Connection, slug: str) -> int | None:
    """The limit that a contest's problem keeps when it is mended, unless the package states one."""
    served = versions.current(db, slug) if permissions.closed_by(db, slug) else None
    return served.time_limit_ms or None if served else None


def let_go(
    db: Connection, events: Events, problems: Iterable[ContestProblem], released: bool = False
) -> list[str]:
    """Stops serving the secret problems that no contest holds any more. Returns those that open instead."""
    opened = []
    for slug in (problem.id for problem in problems if not contests.holding(db, problem.id)):
        folder = versions.folder_of(db, slug)
        if released or folder:
            opened.append(slug)
        if not released:
            versions.withdraw(db, slug)
            if folder:  # it is read again, since it may hold another problem than the contest did
                versions.forget_folders(db, [folder])
        events.emit(db, "problem", problem=slug)
        if folder:
            events.emit(db, "folder", problem=slug)
    return opened


def check_namesakes(db: Connection, contest: Contest, leaving: Iterable[ContestProblem]) -> None:
    """Refuses to open a package of the problems folder that may be another contest's secret problem.

    That is so when a later contest's problem of the same name had to take another slug.
    """
    others = [other for other in contests.every(db) if other.id != contest.id]
    freed = {problem.id for problem in leaving if versions.folder_of(db, problem.id)}
    freed -= {problem.id for other in others for problem in other.held}
    for other in others:
        if not other.released and (names := freed & {problem.package for problem in other.held}):
            raise conflict(
                f"that would open {min(names)} in the problems folder, and {other.id} has a secret problem of"
                " that name; move it out of the folder first"
            )
