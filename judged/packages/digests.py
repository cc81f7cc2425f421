"""Facts about a test file that take reading all of it, and so are remembered."""

from functools import partial

from judged.memo import fact_about, known_hash_of
from judged.packages.model import File


def digest(file: File) -> str:
    """The SHA-256 of the file's present content, in hex."""
    return known_hash_of(file.path)


def holds_cr(path: str) -> bool:
    """Whether the file has a carriage return anywhere."""
    return fact_about(path, _find_cr, keep_from=256 << 10) == "CR"


def _find_cr(path: str) -> str:
    with open(path, "rb", buffering=0) as stream:
        return "CR" if any(b"\r" in chunk for chunk in iter(partial(stream.read, 1 << 16), b"")) else ""
