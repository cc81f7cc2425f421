"""Damaged test files: mending them from their package, or raising an alert."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from judged.errors import InputError
from judged.log import log, log_sparingly
from judged.store import images, versions
from judged.store.database import Connection, Database
from judged.worker import files
from judged.worker.loading import Loader, Mend

_IMAGE = "(image)"  # in place of a problem's slug


class Damage:
    def __init__(self, db: Database, store: Path, loader: Loader) -> None:
        self._db, self._store, self._loader = db, store, loader
        self._unmended: dict[str, list[str]] = {}  # the problems that need each such file
        self._turn = asyncio.Lock()

    async def mend(self, hashes: Collection[str]) -> str | None:
        """Reads these files again, and mends the damaged ones. Returns what is still wrong, if anything."""
        async with self._turn:
            damaged = await asyncio.to_thread(files.damaged, self._store, hashes, afresh=True)
            problems = await self._db.read(lambda db: {hash: _problems_with(db, hash) for hash in damaged})
            slugs = sorted({slug for some in problems.values() for slug in some})
            for slug in slugs:
                if path := versions.folder_of(self._db.reader, slug):
                    with suppress(InputError):
                        await self._loader.ask(Mend(bytes(path), frozenset(damaged)))
            left = await asyncio.to_thread(files.damaged, self._store, filter(problems.get, damaged))
        for hash in damaged:
            if hash in left:
                self._unmended[hash] = problems[hash]
                log_sparingly("file_damaged", hash, file=hash, problems=",".join(problems[hash]))
            elif problems[hash]:
                log("file_mended", file=hash, problems=",".join(problems[hash]))
        return "; ".join(_alerts({hash: problems[hash] for hash in left})) or None

    async def alerts(self) -> list[str]:
        """One line for each problem that has a file which is still damaged."""
        if known := list(self._unmended):
            needed = await self._db.read(lambda db: [hash for hash in known if _problems_with(db, hash)])
            left = await asyncio.to_thread(files.damaged, self._store, needed)
            for hash in set(known).difference(left):
                self._unmended.pop(hash, None)
        return _alerts(self._unmended)


def _problems_with(db: Connection, hash: str) -> list[str]:
    query = "SELECT DISTINCT problem FROM versions JOIN version_files ON version = id WHERE hash = ?"
    return [_IMAGE] if hash in images.files(db) else [slug for (slug,) in db.execute(query, (hash,))]


def _alerts(problems: dict[str, list[str]]) -> list[str]:
    first = {slug: hash for hash, slugs in problems.items() for slug in slugs}
    return [
        f"the image sha256:{hash[:12]} is damaged or missing; add it again with `judge image add`"
        if slug == _IMAGE
        else f"a test file of {slug} is damaged or missing (snapshots/{hash}); publish the problem again"
        for slug, hash in sorted(first.items())
    ]
