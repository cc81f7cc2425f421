"""A user's images, by name. They are kept in the data folder, since they cannot be made again.

An image is `<digest>.tar`, and a name is `<name>.json`, which describes one. An image that has lost its last
name is removed.
"""

import fcntl
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from judged.errors import InputError
from judged.folders import locked_folder
from judged.images.roots import remove_root


class Image(Struct, frozen=True, kw_only=True):
    """An image under one of its names."""

    name: str
    digest: str  # the SHA-256 of its tar file, in hex
    size: int  # of that file, in bytes
    languages: dict[str, str]  # the version of each that works in it, by id


def checked_name(name: str) -> str:
    """The name, if an image may have it. Raises InputError."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name) or name == "none":
        raise InputError(
            f"{name[:70]!r} cannot name an image: use up to 64 letters, digits and . _ -, but not `none`"
        )
    return name


def pick(images: Iterable[Image], reference: str) -> Image:
    """The image that `NAME`, `sha256:DIGEST` or `NAME@sha256:DIGEST` means. The digest may be cut short."""
    images = list(images)
    name, marked, digest = reference.strip().partition("sha256:")
    name = name.removesuffix("@") if marked else name
    if marked and not re.fullmatch(r"[0-9a-f]{12,64}", digest):
        raise InputError(f"the image {reference} needs at least the first 12 digits of its digest")
    for image in sorted(images, key=lambda image: image.name != name):
        if image.digest.startswith(digest) if marked else image.name == name:
            return image
    if other := next((image for image in images if name and image.name == name), None):
        raise InputError(f"the image {name} here is sha256:{other.digest[:12]}, not sha256:{digest[:12]}")
    known = ", ".join(sorted(image.name for image in images if image.name))
    advice = f"add it with `judge image add {name or 'NAME'} SOURCE`"
    raise InputError(
        f"there is no image {reference}; {advice}" + (f", or choose from {known}" if known else "")
    )


def local_images() -> list[Image]:
    """This user's images."""
    found = []
    for path in sorted(_folder().glob("*.json")):
        try:
            found.append(msgspec.json.decode(path.read_bytes(), type=Image))
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise InputError(f"{path} is damaged; remove it, and add the image again") from None
    return found


def archive_of(image: Image) -> Path:
    """Where one of this user's images is."""
    return _folder() / f"{image.digest}.tar"


def draft_folder() -> AbstractContextManager[Path]:
    """A temporary folder on the same disk as the images."""
    _folder().mkdir(parents=True, exist_ok=True)
    return locked_folder(_folder(), shutil.rmtree)


def keep(image: Image, archive: Path) -> None:
    """Moves a new image in from a draft folder, and gives it its name, which another image may have had."""
    description = archive.with_suffix(".json")
    description.write_bytes(msgspec.json.encode(image))
    for draft in (archive, description):
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
    with _changing():
        archive.replace(archive_of(image))
        description.replace(_folder() / f"{image.name}.json")


def forget(name: str) -> bool:
    """Takes a name away. False if there was no such image."""
    path = _folder() / f"{checked_name(name)}.json"
    if not path.exists():
        return False
    with _changing():
        path.unlink(missing_ok=True)
    return True


def _folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "judge", "images").absolute()


@contextmanager
def _changing() -> Iterator[None]:
    """One process at a time changes the names, and then removes the images that have none."""
    with open(_folder() / ".lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
        with suppress(InputError):  # a damaged description might name any of them
            for path in set(_folder().glob("*.tar")) - set(map(archive_of, local_images())):
                path.unlink()
                remove_root(path.stem)
