"""A machine's copies of the daemon's files: fetched by hash, checked, and bounded in size."""

import asyncio
import os
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from judged.fleet.wire import FETCHES_AT_ONCE, MOST_PIECES, PART_BYTES, Piece
from judged.packages import hash_of

_ATTEMPTS = 2
_BLOCK_BYTES = 4096  # what the smallest file takes on a disk
Download = Callable[[tuple[Piece, ...]], Awaitable[memoryview]]


class DamagedFiles(Exception):
    """These files arrived wrong each time, so the daemon's own are probably damaged."""

    def __init__(self, hashes: list[str]) -> None:
        super().__init__("the daemon's own copy is probably damaged")
        self.hashes = tuple(hashes)


class FileCache:
    """The files used longest ago go first. Those that a job is using stay, even beyond the bound."""

    def __init__(self, folder: Path, most_bytes: int, download: Download) -> None:
        self.hits = self.misses = 0  # files
        self._folder, self._most_bytes, self._download = folder, most_bytes, download
        self._users: Counter[str] = Counter()
        self._arriving: dict[str, asyncio.Task[None]] = {}
        self._window = asyncio.Semaphore(FETCHES_AT_ONCE)
        _make_private(folder)
        for draft in folder.glob("*.part"):
            draft.unlink()
        found = sorted(
            (entry.stat().st_atime, entry.name, entry.stat().st_size) for entry in os.scandir(folder)
        )
        self._sizes = OrderedDict((name, size + _BLOCK_BYTES) for _, name, size in found)
        self._total = sum(self._sizes.values())

    @asynccontextmanager
    async def holding(self, sizes: Mapping[str, int]) -> AsyncIterator[None]:
        """Has the files, by hash, in the folder until the block ends. Raises DamagedFiles or OSError."""
        self._users.update(sizes.keys())
        try:
            missing = [hash for hash in sizes if hash not in self._sizes]
            self.hits += len(sizes) - len(missing)
            self.misses += len(missing)
            if new := {hash: sizes[hash] for hash in missing if hash not in self._arriving}:
                task = asyncio.create_task(self._fetch(new))
                task.add_done_callback(lambda task: task.cancelled() or task.exception())  # all may have left
                self._arriving |= dict.fromkeys(new, task)
            for task in {self._arriving[hash] for hash in missing}:
                try:
                    await asyncio.shield(task)  # it goes on for the next job if this one is dropped
                except DamagedFiles as damage:  # the transfer may be another job's, with more files
                    if own := [hash for hash in damage.hashes if hash in sizes]:
                        raise DamagedFiles(own) from None
            for hash in sizes.keys() & self._sizes.keys():
                self._sizes.move_to_end(hash)
            yield
        finally:
            self._users.subtract(sizes.keys())
            self._users = +self._users
            self.shrink(self._most_bytes)

    def forget(self, hash: str) -> None:
        """Removes a file, as when it turns out to be damaged."""
        self._total -= self._sizes.pop(hash, 0)
        (self._folder / hash).unlink(missing_ok=True)

    def shrink(self, most_bytes: int) -> None:
        if self._total > most_bytes:
            for hash in [hash for hash in self._sizes if hash not in self._users]:
                if self._total > most_bytes:
                    self.forget(hash)

    async def _fetch(self, sizes: dict[str, int]) -> None:
        left = sizes
        try:
            _make_private(self._folder)  # anyone may delete a cache
            self.shrink(self._most_bytes - sum(sizes.values()) - _BLOCK_BYTES * len(sizes))
            for _ in range(_ATTEMPTS):
                await self._write_drafts(left)
                wrong = await asyncio.to_thread(self._put_in_place, list(left))
                for hash in left.keys() - wrong:
                    self._sizes[hash] = sizes[hash] + _BLOCK_BYTES
                    self._total += self._sizes[hash]
                if not (left := {hash: sizes[hash] for hash in wrong}):
                    return
            raise DamagedFiles(wrong)
        finally:
            for hash in sizes:
                del self._arriving[hash]
            for hash in left:
                (self._folder / f"{hash}.part").unlink(missing_ok=True)

    async def _write_drafts(self, sizes: dict[str, int]) -> None:
        requests = _requests(sizes)

        async def work() -> None:
            for pieces in requests:
                async with self._window:
                    content = await self._download(pieces)
                self._write(pieces, content)

        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(FETCHES_AT_ONCE):
                    group.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    def _write(self, pieces: tuple[Piece, ...], content: memoryview) -> None:
        for piece in pieces:
            with open(
                os.open(f"{self._folder}/{piece.hash}.part", os.O_WRONLY | os.O_CREAT, 0o600), "wb"
            ) as draft:
                draft.seek(piece.offset)
                draft.write(content[: piece.length])
            content = content[piece.length :]

    def _put_in_place(self, hashes: list[str]) -> list[str]:
        """Gives each draft that matches its hash its name, and returns the others.

        Nothing is synced: a worker checks a file before it uses it, so a power cut costs only a new fetch.
        """
        wrong = []
        for hash in hashes:
            if hash_of(draft := self._folder / f"{hash}.part") == hash:
                draft.replace(self._folder / hash)
            else:
                draft.unlink()
                wrong.append(hash)
        return wrong


def _make_private(folder: Path) -> None:
    if not folder.is_dir():
        _make_private(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def _requests(sizes: dict[str, int]) -> Iterator[tuple[Piece, ...]]:
    """Cuts large files up, and puts small ones together, so that each reply is about one part."""
    pieces: list[Piece] = []
    room = PART_BYTES
    for hash, size in sizes.items():
        for offset in range(0, size or 1, PART_BYTES):
            length = min(PART_BYTES, size - offset)
            if length > room or len(pieces) == MOST_PIECES:
                yield tuple(pieces)
                pieces, room = [], PART_BYTES
            pieces.append(Piece(hash, offset, length))
            room -= length
    yield tuple(pieces)
