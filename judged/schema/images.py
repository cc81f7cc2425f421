"""Toolchain images, as admins send and see them."""

from typing import Annotated

from msgspec import Meta, Struct


class ImageView(Struct, frozen=True, kw_only=True):
    name: str  # empty once a newer image has taken it, or it was removed
    digest: str
    size: int
    languages: dict[str, str]  # the version of each, by id
    contests: list[str] = []  # those that pin it


class ImageList(Struct, frozen=True):
    images: list[ImageView]


class ImageQuery(Struct, frozen=True):
    """Goes with an image's tar file."""

    digest: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    languages: str  # a JSON object: the version of each, by id


class RemovedImage(Struct, frozen=True):
    removed: str
    contests: list[str] = []  # it stays on the disk for these
