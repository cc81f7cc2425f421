"""A program's text, as a contestant or a problem package supplies it."""

import codecs

from msgspec import Struct


class Source(Struct, frozen=True, omit_defaults=True):
    files: dict[str, bytes]  # by relative path
    language: str | None = None  # a profile id; None leaves it to the file names
    entry: str | None = None  # the main file or class, where the author names one
    name: str = ""  # for messages, such as "accepted/a.cpp"


def unmarked(content: bytes) -> bytes:
    """Without the byte order mark that editors on Windows add. PowerShell's UTF-16 becomes UTF-8."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace").encode()
    return content.removeprefix(codecs.BOM_UTF8)
