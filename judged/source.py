"""A program's text, as a contestant or a problem package supplies it."""

from msgspec import Struct


class Source(Struct, frozen=True, omit_defaults=True):
    files: dict[str, bytes]  # by relative path
    language: str | None = None  # a profile id; None leaves it to the file names
    entry: str | None = None  # the main file or class, where the author names one
    name: str = ""  # for messages, such as "accepted/a.cpp"
