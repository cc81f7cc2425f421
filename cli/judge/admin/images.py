"""`judge image`: toolchain images, which builds and runs see in place of the machine's own compilers."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import asdict

from judge.client import Client, connect, url
from judge.images import images_of, send_image
from judge.options import JsonFlag, SocketOption
from judge.terminal import Progress, on_terminal, plain, print_json, table, text
from judged.daemon.places import SYSTEM_SOCKET, own_socket
from judged.errors import InputError
from judged.images.store import (
    Image,
    checked_name,
    draft_folder,
    forget,
    keep,
    local_images,
)
from judged.schema.images import ImageView, RemovedImage
from judged.words import size

app = typer.Typer(help="Toolchain images: the same compilers on every machine.", no_args_is_help=True)

ImageName = Annotated[str, typer.Argument(metavar="NAME", help="The image's name.", show_default=False)]


@app.command()
def add(
    name: ImageName,
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A root file system's tar, an OCI or `docker save` archive, or HOST/NAME:TAG in a registry.",
        ),
    ],
    socket: SocketOption = None,
    json: JsonFlag = False,
) -> None:
    """Add an image, and find out which languages work in it. It takes the name from any older image."""
    with Progress() as progress:
        image = _imported(checked_name(name), source, progress, json)
        if daemon := _own_daemon(socket):
            _reporter(progress, json)("Sending it to the daemon", 0)
            send_image(daemon, image)
    if json:
        return print_json(image)
    where = ", here and in the daemon" if daemon else ""
    return print(f"Added {name}{where}: sha256:{image.digest}, {size(image.size >> 10)}")


@app.command("list")
def listing(socket: SocketOption = None, json: JsonFlag = False) -> None:
    """List your images and the daemon's, with the languages in each."""
    daemon = _own_daemon(socket)
    served = {(one.name, one.digest): one for one in images_of(daemon)} if daemon else {}
    own = {(one.name, one.digest): ImageView(**asdict(one)) for one in local_images()}
    images = dict(sorted((own | served).items()))
    places = {key: ["here"] * (key in own) + ["daemon"] * (key in served) for key in images}
    if json:
        return print_json({"images": [asdict(one) | {"kept": places[key]} for key, one in images.items()]})
    rows = [
        (
            text(one.name or "-"),
            one.digest[:12],
            size(one.size >> 10),
            ", ".join(places[key]),
            text(" ".join(one.languages)),
            text(" ".join(one.contests)),
        )
        for key, one in images.items()
    ]
    headings = "Name", "Digest", "Size", "Kept", "Languages", "Contests"
    return print(table(headings, rows, right={2}) if rows else "No images; `judge image add` adds one.")


@app.command()
def remove(name: ImageName, socket: SocketOption = None, json: JsonFlag = False) -> None:
    """Remove an image. Contests that pin it go on with it."""
    removed = RemovedImage(name) if forget(name) else None
    if (daemon := _own_daemon(socket)) and any(one.name == name for one in images_of(daemon)):
        removed = daemon.call(RemovedImage, "DELETE", url("images", name))
    if removed is None:
        raise InputError(f"there is no image {name}")
    kept = f" The daemon keeps it for {text(', '.join(removed.contests))}." if removed.contests else ""
    return print_json(removed) if json else print(f"Removed {name}.{kept}")


def _own_daemon(socket: Path | None) -> Client | None:
    """The daemon on this machine, if there is one and this user is an admin of it."""
    for path in [socket] if socket else [own_socket(), SYSTEM_SOCKET]:
        with suppress(InputError):
            if os.path.exists(path):
                images_of(client := connect(path))
                return client
    return None


def _imported(name: str, source: str, progress: Progress, json: bool) -> Image:
    from judged.folders import cache_folder
    from judged.images.importing import import_image
    from judged.images.roots import remove_root, root_of
    from judged.languages import Builder, try_languages
    from judged.memo import hash_of
    from judged.sandbox import Sandbox

    say = _reporter(progress, json)
    with draft_folder() as work:
        import_image(source, archive := work / "image.tar", say)
        say("Unpacking", 0)
        digest, found = hash_of(archive), {}
        try:
            root_of(digest, str(archive))
            say("Trying each language", 0)
            with Sandbox(jobs=1) as sandbox:
                for trial in try_languages(Builder(sandbox, cache_folder()), digest, archive):
                    if trial.failure:
                        progress.say("")
                        print(plain(f"judge: warning: {trial.failure}"), file=sys.stderr)
                        continue
                    found[trial.language.id] = trial.version
                    if not json:
                        progress.row(f"  {trial.language.id:<11} {text(trial.version)}")
            if not found:
                raise InputError(f"cannot use {source} as an image: no language works in it")
            image = Image(name=name, digest=digest, size=archive.stat().st_size, languages=found)
            keep(image, archive)
        except BaseException:
            if all(other.digest != digest for other in local_images()):
                remove_root(digest)
            raise
    return image


def _reporter(progress: Progress, json: bool) -> Callable[[str, int], None]:
    """Shows what is under way: in one changing line on a terminal, and else each step once, on stderr."""
    last = ""

    def say(step: str, done: int) -> None:
        nonlocal last
        live = on_terminal() and not json
        line = f"{step}… {done >> 20} MiB" if live and done else f"{step}…"
        if line != last:
            progress.say(line) if live else print(line, file=sys.stderr)
        last = line

    return say
