"""Toolchain images: the admin's work on them, and which one each language of a contest is judged in.

An image stays for as long as it has a name or a contest pins it. A contest pins its own `image` when that is
set, and at its start the images that the languages' profiles name.
"""

import asyncio
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from judged.contest.model import Contest
from judged.errors import InputError
from judged.images.roots import remove_root
from judged.images.store import Image, checked_name, pick
from judged.images.tree import MAX_BYTES
from judged.languages import Language, MissingToolchain, in_image, languages
from judged.memo import hash_of
from judged.schema.accounts import Account
from judged.schema.images import ImageQuery, ImageView, RemovedImage
from judged.services import permissions
from judged.services.catalog import Catalog, Upload
from judged.services.events import Service
from judged.services.refusals import not_found
from judged.store import contests, images
from judged.store.database import Connection, StorageError
from judged.worker.files import sync
from judged.worker.messages import ON_THE_HOST, InImages

_MARK = "sha256:"  # begins a digest, in a contest's `image` and among its pins


@dataclass
class Images(Service):
    """Adds, lists, removes and prunes the daemon's images."""

    catalog: Catalog

    def listing(self, actor: Account) -> list[ImageView]:
        permissions.require(actor, "set up")
        pinned = _pinned(self.db.reader)
        return [ImageView(**asdict(one), contests=pinned[one.digest]) for one in images.every(self.db.reader)]

    async def add(self, actor: Account, name: str, wanted: ImageQuery, upload: Upload) -> ImageView:
        """Stores an image under a name. Contests that pin the name's older image keep that one."""
        permissions.require(actor, "set up")
        checked_name(name)
        try:
            found = msgspec.json.decode(wanted.languages, type=dict[str, str])
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"bad `languages`: {error}") from None
        path = self.catalog.data.snapshots / wanted.digest

        def write(db: Connection) -> None:
            images.add(db, image)
            self.events.audit(db, actor, "add image", f"{name} {_MARK}{image.digest}")

        async with self.catalog.keeping_files():
            await self._receive(upload, path)  # even if it is there, which mends a damaged one
            image = Image(name=name, digest=wanted.digest, size=path.stat().st_size, languages=found)
            await self.db.write(write)
        await self.prune()
        return ImageView(**asdict(image), contests=_pinned(self.db.reader)[image.digest])

    async def remove(self, actor: Account, name: str) -> RemovedImage:
        """Takes an image's name away. Contests that pin it go on with it."""
        permissions.require(actor, "set up")

        def write(db: Connection) -> RemovedImage:
            digest = next((one.digest for one in images.every(db) if one.name == name), None)
            if not (digest and images.unname(db, name)):
                raise not_found(f"image {name}")
            self.events.audit(db, actor, "remove image", name)
            return RemovedImage(name, _pinned(db)[digest])

        removed = await self.db.write(write)
        await self.prune()
        return removed

    async def prune(self) -> None:
        """Removes the images that have no name and that no contest pins."""
        if all(image.name for image in images.every(self.db.reader)):
            return
        with suppress(StorageError):
            for digest in await self.db.write(lambda db: images.prune(db, _pinned(db))):
                await asyncio.to_thread(remove_root, digest)
        await self.catalog.prune()

    async def _receive(self, upload: Upload, path: Path) -> None:
        async with self.catalog.spooled(upload, "image", "image", 2 * MAX_BYTES) as draft:
            if await asyncio.to_thread(hash_of, draft) != path.name:
                raise InputError("the image's file does not match its digest; add the image again")
            await asyncio.to_thread(sync, draft)
            os.replace(draft, path)
        await asyncio.to_thread(sync, path.parent)


def with_pinned_image(db: Connection, contest: Contest) -> Contest:
    """The contest with its image's name replaced by the name and the digest that it has now."""
    if not contest.image:
        return contest
    image = pick(images.every(db), contest.image)
    name = image.name or contest.image.partition(_MARK)[0].removesuffix("@")
    return replace(contest, image=f"{name}{'@' * bool(name)}{_MARK}{image.digest}")


def pins_of_profiles(db: Connection) -> dict[str, str]:
    """What a contest that starts now pins for the languages whose profiles name an image."""
    return {id: _MARK + language.image for id, language in _profiles(db, None).items()}


def in_images(db: Connection, contest: Contest | None) -> InImages:
    """What a worker needs to judge in the images that hold for a contest, or for practice."""
    if not (profiles := _profiles(db, contest)):
        return ON_THE_HOST
    used = {language.image for language in profiles.values()}
    return InImages(profiles, {one.digest: one.size for one in images.every(db) if one.digest in used})


def _profiles(db: Connection, contest: Contest | None) -> dict[str, Language]:
    """The profiles of the languages that are judged in an image there, each with that image's digest."""
    if contest and contest.image:
        return dict(in_image(contest.image.partition(_MARK)[2]))
    pins = (contests.toolchains(db, contest.id) if contest else None) or {}
    found = {}
    for id, language in languages().items():
        if pins.get(id, "").startswith(_MARK):
            found[id] = replace(language, image=pins[id].removeprefix(_MARK))
        elif language.image and id not in pins:
            with suppress(InputError):  # then it is up to the workers, which may have an image of that name
                found[id] = replace(language, image=pick(images.every(db), language.image).digest)
    return found


def version_in_image(db: Connection, language: Language) -> str:
    """The version of a profile that `in_images` gave. Raises MissingToolchain."""
    image = pick(images.every(db), _MARK + language.image)
    # A profile that is newer than the image, such as one with other flags, has the tools of its parent.
    same_tools = (one.id for one in languages().values() if one.tools == language.tools)
    for id in (language.id, *same_tools):
        if id in image.languages:
            return image.languages[id]
    raise MissingToolchain(f"{language.name} is not in the image {image.name or _MARK + image.digest[:12]}.")


def _pinned(db: Connection) -> defaultdict[str, list[str]]:
    """The contests that pin each image, by its digest."""
    pinned = defaultdict(list)
    for contest in contests.every(db):
        marks = {contest.image, *(contests.toolchains(db, contest.id) or {}).values()}
        for digest in {mark.partition(_MARK)[2] for mark in marks} - {""}:
            pinned[digest].append(contest.id)
    return pinned
