"""Problems, their versions, and what is known of the folders that they came from."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from judged.packages import map_files
from judged.packages.model import File, Problem
from judged.store.database import Connection


class Version(Struct, frozen=True):
    id: int
    problem: str
    number: int
    digest: str
    title: str
    time_limit_ms: int
    memory_limit_mib: int
    created_ms: int
    embargo_ms: int | None


class Folder(Struct, frozen=True):
    slug: str | None  # None until it has been read without fault
    stamp: str
    note: str | None = None  # why it is not what is served


_SELECT = f"SELECT {', '.join(Version.__struct_fields__)} FROM versions"


def get(db: Connection, id: int) -> Version:
    return Version(*db.execute(f"{_SELECT} WHERE id = ?", (id,)).get)


def current(db: Connection, slug: str) -> Version | None:
    row = db.execute(f"{_SELECT} WHERE id = (SELECT version FROM problems WHERE slug = ?)", (slug,)).get
    return Version(*row) if row else None


def served(db: Connection) -> list[Version]:
    rows = db.execute(f"{_SELECT} JOIN problems ON problems.version = id ORDER BY slug")
    return [Version(*row) for row in rows]


def closable(db: Connection) -> set[str]:
    """The only problems that can be closed to anyone: those of contests, and those with an embargo."""
    return {slug for (slug,) in db.execute("SELECT slug FROM contest_problems")} | embargoes(db, 0).keys()


def embargoes(db: Connection, now_ms: int) -> dict[str, int]:
    """When each embargo that still holds ends, by the problem's slug."""
    query = "SELECT slug, embargo_ms FROM problems JOIN versions ON id = version WHERE embargo_ms > ?"
    return dict(db.execute(query, (now_ms,)))


def history(db: Connection, slug: str) -> list[Version]:
    return [Version(*row) for row in db.execute(f"{_SELECT} WHERE problem = ? ORDER BY number DESC", (slug,))]


def body(db: Connection, id: int) -> bytes:
    return bytes(db.execute("SELECT body FROM versions WHERE id = ?", (id,)).get)


def problem(db: Connection, id: int) -> Problem:
    """The problem as this version has it. A file's path is its name in the snapshots folder."""
    return msgspec.msgpack.decode(body(db, id), type=Problem)


def digest(problem: Problem) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(problem, order="deterministic")).hexdigest()


def publish(db: Connection, problem: Problem, now_ms: int) -> Version:
    """Makes `problem`, whose files are named by hash, the next version, unless it is the current one."""
    served, hashed = current(db, problem.slug), digest(problem)
    if served and served.digest == hashed:
        return served
    number = db.execute("SELECT max(number) FROM versions WHERE problem = ?", (problem.slug,)).get or 0
    embargo_ms = problem.embargo_until and problem.embargo_until * 1000
    described = (problem.title, problem.limits.time_ms, problem.limits.memory_mib, now_ms)
    db.execute(
        "INSERT INTO versions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (problem.slug, number + 1, hashed, *described, msgspec.msgpack.encode(problem), embargo_ms),
    )
    id = db.last_insert_rowid()
    hashes: set[str] = set()

    def note(file: File) -> File:
        hashes.add(file.path)
        return file

    map_files(problem, note)
    db.execute(
        "INSERT INTO version_files SELECT ?, value FROM json_each(?)",
        (id, msgspec.json.encode(hashes).decode()),
    )
    db.execute("REPLACE INTO problems VALUES (?, ?)", (problem.slug, id))
    return get(db, id)


def withdraw(db: Connection, slug: str) -> None:
    """Stops serving a problem. Its versions stay for as long as submissions refer to them."""
    db.execute("DELETE FROM problems WHERE slug = ?", (slug,))


def prune(db: Connection) -> int:
    db.execute(
        """DELETE FROM versions WHERE id NOT IN (SELECT version FROM problems)
        AND NOT EXISTS (SELECT 1 FROM submissions WHERE version = versions.id)
        AND NOT EXISTS (SELECT 1 FROM judgements WHERE version = versions.id)
        AND id NOT IN (
            SELECT version FROM rejudge_items WHERE rejudge IN (SELECT id FROM rejudges WHERE state = 'open')
        )"""
    )
    return db.changes()


def files(db: Connection) -> set[str]:
    """The hash of every file that some version needs."""
    return {hash for (hash,) in db.execute("SELECT hash FROM version_files")}


def problem_with_file(db: Connection, hash: str) -> str:
    query = "SELECT problem FROM version_files JOIN versions ON id = version WHERE hash = ? LIMIT 1"
    return str(db.execute(query, (hash,)).get)


def folders(db: Connection, noted: bool = False) -> dict[Path, Folder]:
    rows = db.execute("SELECT path, slug, stamp, note FROM folders WHERE note IS NOT NULL OR NOT ?", (noted,))
    return {Path(os.fsdecode(path)): Folder(*rest) for path, *rest in rows}


def folder(db: Connection, path: Path) -> Folder | None:
    row = db.execute("SELECT slug, stamp, note FROM folders WHERE path = ?", (bytes(path),)).get
    return Folder(*row) if row else None


def folder_of(db: Connection, slug: str) -> Path | None:
    path = db.execute("SELECT path FROM folders WHERE slug = ?", (slug,)).get
    return Path(os.fsdecode(path)) if path else None


def set_folder(db: Connection, path: Path, folder: Folder) -> None:
    db.execute("REPLACE INTO folders VALUES (?, ?, ?, ?)", (bytes(path), *msgspec.structs.astuple(folder)))


def forget_folders(db: Connection, paths: Iterable[Path]) -> None:
    db.executemany("DELETE FROM folders WHERE path = ?", [(bytes(path),) for path in paths])
