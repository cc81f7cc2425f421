"""The connections to the SQLite file, and the group commit."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, TypeVarTuple, cast

import apsw

from judged.errors import JudgeError
from judged.store import migrations

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
Connection = apsw.Connection
_HEAVY_CACHE_KIB = 32 << 10


class StorageError(JudgeError):
    """The disk is full or failing. Nothing of the write was kept."""


class _Write(NamedTuple):
    change: Callable[[Connection], Any]
    heavy: bool
    done: asyncio.Future[Any]


def connect(path: Path) -> Connection:
    """The connection that writes, to a database that is created or migrated as needed."""
    if path.exists():
        migrations.check(path, str(path))
    db = Connection(str(path))
    db.set_busy_timeout(5000)
    db.pragma("journal_mode", "wal")
    db.pragma("synchronous", "full")  # in WAL mode, anything less can lose a commit in a power cut
    db.pragma("journal_size_limit", 64 << 20)
    db.pragma("foreign_keys", True)
    db.pragma("temp_store", "memory")
    migrations.migrate(db)
    return db


def connect_to_read(path: Path) -> Connection:
    db = Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)
    db.set_busy_timeout(5000)
    return db


class Database:
    """Writes that arrive while one commit waits for the disk share the next one.

    Their statements run on the event loop, since a thread would queue for the GIL after each of them.
    Only the commit, which waits for the disk, runs in a thread.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.writer = connect(path)
        self.reader = connect_to_read(path)  # for short queries on the event loop; sees only what is durable
        self.before_commit: list[Callable[[], None]] = []  # a write that one starts shares the commit
        self.on_commit: list[Callable[[], None]] = []  # called before any writer hears of it
        self.on_rollback: list[Callable[[], None]] = []
        self._waiting: list[_Write] = []
        self._flusher: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "commit")
        self._recall = lru_cache(maxsize=1024)(lambda query, *arguments: query(self.reader, *arguments))

    def recall(self, query: Callable[[Connection, *Arguments], T], *arguments: *Arguments) -> T:
        """A short query that every request repeats. Its answer is kept until the next commit."""
        return cast(T, self._recall(query, *arguments))

    def write(self, change: Callable[[Connection], T], *, heavy: bool = False) -> asyncio.Future[T]:
        """Runs `change`, all or nothing, after every earlier write. A `heavy` one runs off the event loop."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Write(change, heavy, done))
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())
        return done

    async def read(self, query: Callable[[Connection], T]) -> T:
        """Runs a long `query` off the event loop, on one consistent state of the database."""

        def run() -> T:
            with closing(connect_to_read(self.path)) as db:
                db.execute("BEGIN")
                return query(db)

        return await asyncio.to_thread(run)

    async def close(self) -> None:
        while self._flusher:
            await self._flusher
        self._thread.shutdown()
        self.reader.close(force=True)
        self.writer.close(force=True)

    async def _flush(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                outcomes = await self._commit(batch)
            except Exception as error:
                with suppress(apsw.Error):  # a full disk has rolled back already
                    self.writer.execute("ROLLBACK")
                self._rolled_back()
                outcomes = [StorageError(f"the judge cannot write to its database: {error}") for _ in batch]
            else:
                self._committed()
            for write, outcome in zip(batch, outcomes, strict=True):
                if write.done.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    write.done.set_exception(outcome)
                else:
                    write.done.set_result(outcome)
        self._flusher = None

    async def _commit(self, batch: list[_Write]) -> list[Any]:
        in_thread = asyncio.get_running_loop().run_in_executor
        self.writer.execute("BEGIN IMMEDIATE")
        outcomes = [
            await in_thread(self._thread, self._apply_heavy, write) if write.heavy else self._apply(write)
            for write in batch
        ]
        later, self._waiting = self._waiting, []
        for callback in self.before_commit:
            _call(callback)
        joining, self._waiting = self._waiting, later
        batch += joining
        outcomes += map(self._apply, joining)
        await in_thread(self._thread, self.writer.execute, "COMMIT")
        return outcomes

    def _apply_heavy(self, write: _Write) -> Any:
        """Applies a write with a large page cache for the while, which halves the time that others wait."""
        usual = self.writer.pragma("cache_size")
        self.writer.pragma("cache_size", -_HEAVY_CACHE_KIB)
        try:
            return self._apply(write)
        finally:
            self.writer.pragma("cache_size", usual)

    def _apply(self, write: _Write) -> Any:
        """What the write returned or raised. One that raises leaves the others of its batch alone."""
        db = self.writer
        before = db.total_changes()
        db.execute("SAVEPOINT write")
        try:
            outcome = write.change(db)
        except (apsw.FullError, apsw.IOError):
            raise
        except Exception as error:
            db.execute("ROLLBACK TO write")
            if db.total_changes() != before or isinstance(error, apsw.Error):
                self._rolled_back()
            outcome = error
        db.execute("RELEASE write")
        return outcome

    def _committed(self) -> None:
        self._recall.cache_clear()
        for callback in self.on_commit:
            _call(callback)

    def _rolled_back(self) -> None:
        for callback in self.on_rollback:
            callback()


def _call(callback: Callable[[], None]) -> None:
    """Calls a listener. A fault in it is logged, and does not stop the writes."""
    try:
        callback()
    except Exception as error:
        asyncio.get_running_loop().call_exception_handler(
            {"message": "a listener failed", "exception": error}
        )
