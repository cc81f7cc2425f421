"""Downloads a contest's export into a folder that its owner alone can read."""

import json
import os
import tempfile
import zipfile
from pathlib import Path

from msgspec import Struct

from judge.client import Client, ConnectionLost, url
from judged.errors import InputError

_PARTS = {"event-feed.ndjson", "scoreboard.json", "grades.csv", "sources", "submissions"}


class Saved(Struct, frozen=True):
    folder: str
    sources: int
    final: bool


def save_export(client: Client, contest: str, folder: Path) -> Saved:
    """An earlier export in the folder is replaced, but only once the new one is whole."""
    before = os.umask(0o077)
    try:
        _prepare(folder)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as work:
            sources = _download(client, contest, Path(work))
            for part in _PARTS:
                if os.path.lexists(folder / part):
                    os.rename(folder / part, Path(work, f"old-{part}"))
                if Path(work, part).exists():
                    os.rename(Path(work, part), folder / part)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    finally:
        os.umask(before)
    state = json.loads((folder / "scoreboard.json").read_bytes())["state"]
    return Saved(str(folder), sources, state["finalized"] is not None)


def _prepare(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    present = set(os.listdir(folder))
    if present & _PARTS and not {"event-feed.ndjson", "grades.csv"} <= present:
        raise InputError(f"{folder / min(present & _PARTS)} is in the way, and is not from an export")
    if (
        present <= _PARTS
    ):  # a folder with other things in it is not ours to close; each part is private anyway
        folder.chmod(0o700)


def _download(client: Client, contest: str, into: Path) -> int:
    with tempfile.TemporaryFile(dir=into) as file:
        client.download(url("contests", contest, "export"), file)
        try:
            with zipfile.ZipFile(file) as archive:
                archive.extractall(into)
                return sum(name.startswith("submissions/") for name in archive.namelist())
        except zipfile.BadZipFile:
            raise ConnectionLost("the export was cut short; try again") from None
