"""Gets a user's toolchain images to the daemon."""

import sys
from contextlib import suppress
from typing import Any

from msgspec.json import encode

from judge.client import Client, url
from judged.errors import InputError
from judged.images.store import Image, archive_of, local_images, pick
from judged.schema.images import ImageList, ImageQuery, ImageView


def with_image_sent(client: Client, settings: dict[str, Any]) -> dict[str, Any]:
    """A contest's settings, once the daemon has their image. One of this user's own goes by its digest."""
    try:
        image = pick(local_images() if "image" in settings else (), str(settings.get("image")).strip())
    except InputError:  # none, or one that only the daemon may know
        return settings
    served = None
    with suppress(InputError):  # the jury may not send images, but the daemon may have this one
        served = [(one.name, one.digest) for one in images_of(client)]
    if served is not None and (image.name, image.digest) not in served:
        print(f"Sending the image {image.name}…", file=sys.stderr)
        send_image(client, image)
    return settings | {"image": f"{image.name}@sha256:{image.digest}"}


def images_of(client: Client) -> list[ImageView]:
    """The images that the daemon has."""
    return client.get(ImageList, url("images")).images


def send_image(client: Client, image: Image) -> None:
    """Gives the daemon one of this user's images, under its name."""
    address = url("images", image.name, query=ImageQuery(image.digest, encode(image.languages).decode()))
    with archive_of(image).open("rb") as file:
        client.upload(ImageView, address, file)
