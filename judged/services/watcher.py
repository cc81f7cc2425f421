"""Follows the problems folder, and publishes each package that has changed, gone quiet and is valid."""

import asyncio
import os
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from watchfiles import awatch

from judged.errors import InputError, JudgeError
from judged.log import log
from judged.packages.model import Problem
from judged.services.catalog import Catalog
from judged.services.events import Service
from judged.store import contests, versions
from judged.store.database import Connection, StorageError
from judged.store.events import Event
from judged.store.versions import Folder, Version
from judged.tasks import Tasks
from judged.worker.loading import Found, Loader, Scan, Snapshot

QUIET_SECONDS = 1.0
_STEP_MS = 250
_RETRY_SECONDS = 5
_READERS = 4  # so that the loader reads on while a package is being committed


@dataclass
class Watcher(Service):
    root: Path
    catalog: Catalog
    scanning: Loader
    inferring: Loader  # which can take minutes, and must hold up no other problem
    tasks: Tasks

    def __post_init__(self) -> None:
        self.first_scan = asyncio.Event()
        self._unlimited: dict[tuple[Path, str], str] = {}  # slugs being inferred, by folder and stamp
        self._fault: str | None = None
        self._touched: dict[Path, float] = {}
        self._due: OrderedDict[str, list[tuple[Path, str]]] = OrderedDict()  # with their stamps, by name
        self._news = asyncio.Event()
        self._again = True  # at the start too: the fault may have been the host's
        self.events.listeners.append(self._heard)

    def unfinished(self) -> list[tuple[Path, str | None, str]]:
        """The path and slug of what is not served yet, with the reason."""
        inferred = "its time limit is being inferred"
        found: list[tuple[Path, str | None, str]] = [
            (path, slug, inferred) for (path, _), slug in self._unlimited.items()
        ]
        return [*found, (self.root, None, self._fault)] if self._fault else found

    def _heard(self, events: Sequence[Event]) -> None:
        if any(event.kind == "folder" for event in events):
            self.recheck()

    def hurry(self, slug: str) -> bool:
        """Reads next a problem that is not served yet. Returns whether it may be about to be."""
        if slug in self._due:
            self._due.move_to_end(slug, last=False)
        return not self.first_scan.is_set() or slug in self._unlimited.values()

    def recheck(self) -> None:
        """Reads again the packages that were refused or held back."""
        self._again = True
        self._touched.setdefault(self.root, 0)
        self._news.set()

    async def run(self) -> None:
        self.tasks.spawn(self._watch())
        await asyncio.sleep(0)  # watch first, so that no edit falls between the scan and the watch
        await self._scan()
        self.first_scan.set()
        while await self._news.wait():
            await asyncio.sleep(_STEP_MS / 1000)
            since = time.monotonic() - QUIET_SECONDS
            busy = {path: when for path, when in self._touched.items() if when > since}
            quiet, self._touched = len(busy) < len(self._touched), busy
            if not busy:
                self._news.clear()
            if quiet:
                await self._scan()

    async def _watch(self) -> None:
        try:
            while not self.events.closed.is_set():
                await self._watch_until_replaced()
                while not self.root.is_dir():
                    await asyncio.sleep(QUIET_SECONDS)
                self.recheck()
        except (OSError, RuntimeError) as error:
            self._fault = f"{self.root} is not watched, so edits need `judge problem publish`: {error}"
            log("watch_failed", reason=self._fault)

    async def _watch_until_replaced(self) -> None:
        """Notes changes until another folder takes this one's name, which inotify would not follow."""
        watched = os.open(self.root, os.O_PATH)  # while this is open, no new folder gets its inode number
        try:
            async for changes in awatch(
                self.root,
                watch_filter=self._matters,
                step=_STEP_MS,
                debounce=_STEP_MS,
                ignore_permission_denied=True,
                yield_on_timeout=True,
                stop_event=self.events.closed,  # being cancelled alone, it would wait out its timeout
            ):
                now = time.monotonic()
                for _, changed in changes:
                    self._touched |= dict.fromkeys(self._within_root(Path(changed)), now)
                    self._news.set()
                with suppress(FileNotFoundError):
                    if os.path.samestat(os.fstat(watched), self.root.stat()):
                        continue
                return
        finally:
            os.close(watched)

    def _matters(self, _: object, path: str) -> bool:
        data = self.catalog.data.path
        return "/.git/" not in path and not (self.root in data.parents and Path(path).is_relative_to(data))

    def _within_root(self, path: Path) -> list[Path]:
        """The path and the folders that it lies in. One of them is its package, if it has any."""
        return [path, *(folder for folder in path.parents if folder.is_relative_to(self.root))]

    async def _scan(self) -> None:
        again, self._again = self._again, False
        try:
            found = await self.scanning.ask(Scan(bytes(self.root)))
            assert isinstance(found, Found)
            stamps = {Path(os.fsdecode(path)): stamp for path, stamp in found.stamps.items()}
            known = versions.folders(self.db.reader)
            if gone := known.keys() - stamps.keys():
                await self.db.write(lambda db: versions.forget_folders(db, gone))
            for path, stamp in stamps.items():
                seen = known.get(path)
                changed = not seen or seen.stamp != stamp or (seen.note and (again or gone))
                if changed and (path, stamp) not in self._unlimited and path not in self._touched:
                    self._due.setdefault(path.name.removesuffix(".zip"), []).append((path, stamp))
            await asyncio.gather(*(self._read_due() for _ in range(_READERS)))
            await self.catalog.prune()
        except (InputError, JudgeError, OSError) as error:
            log("scan_failed", reason=error)
            self._due.clear()
            if isinstance(error, StorageError):  # or the edit would never be served, nor reported
                asyncio.get_running_loop().call_later(_RETRY_SECONDS, self.recheck)

    async def _read_due(self) -> None:
        while self._due:
            for path, stamp in self._due.popitem(last=False)[1]:
                await self._refresh(path, stamp, infer=False)

    async def _refresh(self, path: Path, stamp: str, infer: bool) -> None:
        catalog, write = self.catalog, self.db.write
        loader = self.inferring if infer else self.scanning
        try:
            async with catalog.keeping_files():
                taken = await loader.take(Snapshot(bytes(path), bytes(self.root), infer=infer))
                if taken.stamp != stamp or path in self._touched:
                    return  # it changed while it was read, and will be read again
                problem = taken.problem
                if problem.limits.time_ms is None:
                    self._unlimited[path, stamp] = problem.slug
                    self.tasks.spawn(self._refresh(path, stamp, infer=True))
                    return
                await write(lambda db: self._offer(db, path, stamp, problem))
        except InputError as error:
            reason = str(error)
            await write(lambda db: _report(db, path, stamp, reason))
        finally:
            if infer:
                del self._unlimited[path, stamp]

    def _offer(self, db: Connection, path: Path, stamp: str, problem: Problem) -> None:
        slug = problem.slug
        if (other := versions.folder_of(db, slug)) not in (None, path):
            return _report(db, path, stamp, f"{other} is already served as {slug}; rename one of them")
        advice, seen = f"; `judge problem publish {slug}` makes it take effect", versions.folder(db, path)
        served = versions.current(db, slug)
        if served and served.digest == versions.digest(problem):
            note = None
        elif seen and seen.stamp == stamp and (seen.note or "").endswith(advice):
            return None  # it goes on waiting, whatever has been uploaded or deleted since
        elif note := self._objection(db, served, problem) if served else None:
            note += advice
            log("change_waiting", problem=slug, reason=note)
        else:
            self.catalog.store(db, problem)
        return versions.set_folder(db, path, Folder(slug, stamp, note))

    def _objection(self, db: Connection, served: Version, problem: Problem) -> str | None:
        if contests.holding(db, problem.slug):
            return "the change touches a contest's problem"
        before = versions.problem(db, served.id)
        removed = {test.name for test in before.root.tests()} - {test.name for test in problem.root.tests()}
        return f"the change removes {len(removed)} of the tests, such as {min(removed)}" if removed else None


def _report(db: Connection, path: Path, stamp: str, reason: str) -> None:
    """Notes why a package is refused. Whatever was served from its folder stays served."""
    log("package_refused", path=path, reason=reason)
    seen = versions.folder(db, path)
    versions.set_folder(db, path, Folder(seen.slug if seen else None, stamp, reason))
