"""The daemon's toolchain images. Each one's tar file lies among the test files, under its digest."""

from collections.abc import Container

import msgspec

from judged.images.store import Image
from judged.store.database import Connection


def every(db: Connection) -> list[Image]:
    """The images. One that only contests still hold has an empty name."""
    rows = db.execute("SELECT iif(current, name, ''), digest, size, languages FROM images ORDER BY name")
    return [
        Image(name=name, digest=digest, size=size, languages=msgspec.json.decode(found, type=dict[str, str]))
        for name, digest, size, found in rows
    ]


def add(db: Connection, image: Image) -> None:
    """Stores an image, which takes its name from any other."""
    unname(db, image.name)
    languages = msgspec.json.encode(image.languages).decode()
    db.execute(
        "REPLACE INTO images VALUES (?, ?, 1, ?, ?)", (image.name, image.digest, image.size, languages)
    )


def unname(db: Connection, name: str) -> bool:
    """Takes a name away from its image. Returns False if none had it."""
    db.execute("UPDATE images SET current = 0 WHERE name = ? AND current", (name,))
    return db.changes() > 0


def prune(db: Connection, pinned: Container[str]) -> set[str]:
    """Deletes the images that have no name and are not `pinned`, and returns their digests."""
    images = every(db)
    named = {image.digest for image in images if image.name}
    gone = {image.digest for image in images if image.digest not in named and image.digest not in pinned}
    db.executemany("DELETE FROM images WHERE digest = ? AND NOT current", [(one,) for one in gone | named])
    return gone


def files(db: Connection) -> set[str]:
    """The hash of each image's file. A database of a release before images has none."""
    return {image.digest for image in every(db)} if db.table_exists("main", "images") else set()
