"""A folder or a zip goes in, and an immutable `Package` comes out. Format differences end here."""

from judged.memo import hash_of
from judged.packages.discovery import find, holder_of
from judged.packages.loading import load
from judged.packages.model import map_files
from judged.packages.programs import read_source
from judged.packages.reader import PackageRefusal, repository_of
from judged.packages.testfiles import digest

__all__ = [
    "PackageRefusal",
    "digest",
    "find",
    "hash_of",
    "holder_of",
    "load",
    "map_files",
    "read_source",
    "repository_of",
]
