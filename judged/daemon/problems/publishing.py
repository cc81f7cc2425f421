"""An admin's work on problems: publishing and deleting them."""

import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from judged.daemon.core import Daemon
from judged.daemon.refusal import conflict, not_found
from judged.errors import InputError
from judged.packages.model import Problem
from judged.store import contests, versions
from judged.store.accounts import Account
from judged.store.database import Connection
from judged.store.versions import Folder, Version
from judged.worker.messages import Snapshot

_SLUG = re.compile(r"\w[\w.+-]{0,59}")
Placing = Callable[[Connection, Problem], Problem]


def check_slug(slug: str) -> None:
    if not _SLUG.fullmatch(slug):
        raise InputError(f"{slug} cannot be a problem's name; use letters, digits, '.', '_' and '-'")


async def publish_folder(daemon: Daemon, actor: Account, slug: str) -> Version:
    """Publishes the problem's package in the problems folder as it is now, whatever the change."""
    path = versions.folder_of(daemon.db.reader, slug)
    if path is None or daemon.watcher is None or not path.is_relative_to(daemon.watcher.root):
        raise not_found(f"package {slug} in the daemon's problems folder")
    return await _publish(daemon, actor, Snapshot(bytes(path), bytes(daemon.watcher.root), slug), path)


async def publish_upload(
    daemon: Daemon,
    actor: Account,
    slug: str,
    archive: Path,
    time_limit_ms: int | None,
    place: Placing | None = None,
) -> Version:
    """`time_limit_ms` holds where the package states none. `place` may give the problem another slug."""
    try:
        return await _publish(daemon, actor, Snapshot(bytes(archive), None, slug, time_limit_ms), None, place)
    except InputError as error:  # the uploader knows nothing of the spool
        raise InputError(str(error).replace(f"{archive.parent}/", "")) from None


async def _publish(
    daemon: Daemon, actor: Account, request: Snapshot, folder: Path | None, place: Placing | None = None
) -> Version:
    if request.slug and request.time_limit_ms is None and place is None:
        request = msgspec.structs.replace(
            request, time_limit_ms=daemon.policy.kept_time_limit_ms(request.slug)
        )

    def write(db: Connection) -> Version:
        version = daemon.catalog.publish(db, place(db, taken.problem) if place else taken.problem)
        if folder:
            versions.set_folder(db, folder, Folder(version.problem, taken.stamp))
        for contest in [one.id for one in contests.holding(db, version.problem)] or (None,):
            daemon.audit(db, actor, "publish", f"{version.problem} version {version.number}", contest)
        return version

    async with daemon.catalog.keeping_files():
        taken = await daemon.catalog.on_request.take(request)
        version = await daemon.db.write(write)
    daemon.contests.refresh()
    daemon.spawn(daemon.catalog.prune())
    if daemon.watcher and (path := versions.folder_of(daemon.db.reader, version.problem)) and path != folder:
        daemon.watcher.recheck()  # the upload may be the very change that waits there
    return version


async def delete(daemon: Daemon, actor: Account, slug: str) -> None:
    """Its submissions keep their verdicts."""

    def write(db: Connection) -> None:
        if versions.current(db, slug) is None:
            raise not_found(f"problem {slug}")
        if daemon.policy.needs_publish(slug):
            raise conflict(f"{slug} belongs to a contest; delete the contest first")
        versions.withdraw(db, slug)
        daemon.audit(db, actor, "delete problem", slug)

    await daemon.db.write(write)
    await daemon.catalog.prune()
