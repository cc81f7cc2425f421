"""`judge contest export`: downloads a contest's record into a folder that its owner alone can read."""

import os
import time
from json import loads
from pathlib import Path
from typing import Annotated

import typer

from judge.client import Client, ConnectionLost, connect, url
from judge.options import AsOption, ContestId, JsonFlag, SocketOption
from judge.terminal import print_json, text
from judged.errors import InputError
from judged.words import counted

_FEED = "event-feed.ndjson"
_GRADES = {"grades.csv", "grades.xlsx"}
_PARTS = {_FEED, "scoreboard.json", "scoreboard.html", "results.tsv", *_GRADES, "sources", "submissions"}
_DOWNLOAD, _ENDED = "download.zip", "ended"
_UNPACKING_SECONDS = 10  # between the feed and the grades


def export(
    contest: ContestId,
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new or empty folder, or an earlier export.")
    ],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Save the grades, all sources, and the CLICS event feed and scoreboard."""
    before = os.umask(0o077)
    try:
        _prepare(folder)
        sources = _replace(connect(socket, as_user), contest, folder)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    finally:
        os.umask(before)
    final = loads((folder / "scoreboard.json").read_bytes())["state"]["finalized"] is not None
    if json:
        return print_json({"folder": str(folder), "sources": sources, "final": final})
    print(f"Saved the grades, {counted(sources, 'source')}, the feed and the scoreboard in {text(folder)}")
    if not final:
        print("It is not final: a team's time is not up, or a result is pending or IE.")
    return None


def _prepare(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    present = set(os.listdir(folder))
    if present & _PARTS and not {_FEED, "grades.csv"} <= present:
        raise InputError(f"{folder / min(present & _PARTS)} is in the way, and is not from an export")
    for name in present & _GRADES:  # a lecturer may have typed marks into them
        if (folder / name).stat().st_mtime > (folder / _FEED).stat().st_mtime + _UNPACKING_SECONDS:
            raise InputError(f"{folder / name} has changed since the export; give another folder")
    if present <= _PARTS:  # with other things in it, it is not ours to close; each part is private anyway
        folder.chmod(0o700)


def _replace(client: Client, contest: str, folder: Path) -> int:
    """An earlier export goes only once the new one is whole. Returns the number of sources."""
    import tempfile
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as work:
        # Making the files takes longest, so the two large folders are filled side by side as they arrive.
        with (
            open(f"{work}/{_DOWNLOAD}", "wb") as file,
            ProcessPoolExecutor(2, get_context("fork")) as helpers,
        ):
            try:
                parts = [
                    helpers.submit(_unpack, os.path.abspath(work), os.getpid(), sources)
                    for sources in (True, False)
                ]
                client.download(url("contests", contest, "export"), file)
                file.flush()
            finally:
                Path(work, _ENDED).touch()
        try:
            count = sum(part.result() for part in parts)
        except ValueError:
            raise ConnectionLost("the export was cut short; try again") from None
        for part in _PARTS:
            if os.path.lexists(folder / part):
                os.rename(folder / part, Path(work, f"old-{part}"))
            if Path(work, part).exists():
                os.rename(Path(work, part), folder / part)
        return count


def _unpack(folder: str, downloader: int, sources: bool) -> int:
    """Unpacks the folder `sources`, or all the rest. Returns the number of submissions in that part."""
    from judged.contest.archive import unzipped

    def read(size: int) -> bytes:
        data, ended = file.read(size), False
        while len(data) < size and not ended:
            time.sleep(0.01)
            ended = os.path.exists(_ENDED) or os.getppid() != downloader
            data += file.read(size - len(data))
        return data

    def make_folder(name: str) -> None:
        if name and name not in made:
            make_folder(name.rpartition("/")[0])
            os.mkdir(name)
            made.add(name)

    count, made = 0, set[str]()
    os.chdir(folder)
    with open(_DOWNLOAD, "rb", buffering=1 << 20) as file:
        for name, content in unzipped(read):
            if name.startswith("sources/") == sources:
                make_folder(name.rpartition("/")[0])
                written = os.open(name, os.O_WRONLY | os.O_CREAT, 0o600)  # `open` makes three more calls
                while content:
                    content = content[os.write(written, content) :]
                os.close(written)
                count += name.startswith("submissions/")
    return count
