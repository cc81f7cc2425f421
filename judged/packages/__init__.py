"""A folder or a zip goes in, and an immutable `Package` comes out. Format differences end here."""

from judged.memo import hash_of
from judged.packages.digests import digest
from judged.packages.discovery import find, holder_of
from judged.packages.loading import load
from judged.packages.mapping import map_files
from judged.packages.programs import read_source
from judged.packages.reader import Refusal, repository_of

__all__ = [
    "Refusal",
    "digest",
    "find",
    "hash_of",
    "holder_of",
    "load",
    "map_files",
    "read_source",
    "repository_of",
]
