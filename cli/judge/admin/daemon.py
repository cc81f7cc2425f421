"""`judge serve`, `judge backup` and `judge restore`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from judge.client import connect, url
from judge.options import AsOption, JsonFlag, SandboxOption, SocketOption
from judge.terminal import print_json, text
from judged.daemon.places import default_data, listening_on, serving_socket
from judged.errors import InputError
from judged.words import counted, size

_BACKUP = rb"(judge\.db|judge\.toml|snapshots/[0-9a-f]{64})\0"  # the name of the tar's first member


def serve(
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the database and snapshots are kept.")
    ] = None,
    problems: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of packages to serve and watch.")
    ] = None,
    socket: Annotated[
        Path | None, typer.Option(envvar="JUDGE_SOCKET", metavar="PATH", help="The Unix socket to listen on.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Jobs to judge at once; about one per core.")
    ] = None,
    fleet: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Also take workers on other machines; or a NATS cluster's URL."
        ),
    ] = None,
    sandbox: SandboxOption = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Settings; else judge.toml in the data or config folder."),
    ] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Also serve the pages and the API over TCP.")
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The certificate chain for --listen, as PEM.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its private key, unless that is in the same file.")
    ] = None,
) -> None:
    """Run the daemon."""
    if problems and not problems.is_dir():
        raise InputError(f"there is no folder {problems}")
    if workers is not None and not 0 <= workers <= 1024:
        raise InputError(f"--workers must be between 1 and 1024, or 0 with --fleet, not {workers}")
    if tls_cert and listen is None:
        raise InputError("--tls-cert goes with --listen")
    if tls_key and not tls_cert:
        raise InputError("--tls-key goes with --tls-cert")

    # Before the slow imports, so that a client started just after `judge serve &` queues here.
    with listening_on(socket or serving_socket()) as bound:
        import asyncio
        from functools import partial

        from msgspec.structs import replace

        from judged.daemon.server import serve
        from judged.daemon.settings import DaemonSettings, read_settings
        from judged.folders import config_folders
        from judged.store.folder import DataFolder

        folder = DataFolder(data or default_data())
        places = (folder.settings, *(place / folder.settings.name for place in reversed(config_folders())))
        config = config or next(filter(os.path.exists, places), None)
        settings = read_settings(config) if config else DaemonSettings()
        given = {"workers": workers, "fleet": fleet, "sandbox": sandbox}
        settings = replace(settings, **{key: value for key, value in given.items() if value is not None})
        if settings.fleet is None and (settings.workers == 0 or settings.scale_command or settings.fleet_ca):
            raise InputError("0 workers, scale_command and fleet_ca each need a fleet; add --fleet HOST:PORT")
        run = partial(serve, folder, problems and problems.resolve(), settings, bound)
        if listen is not None:
            from judged.daemon import listener

            run = partial(
                run, beside=partial(listener.listening, listener.endpoint(listen, tls_cert, tls_key))
            )
        asyncio.run(run())


def backup(
    file: Annotated[Path, typer.Argument(help="Where to save it.")],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Save a consistent copy of a live daemon's data."""
    from judge.files import saving

    with saving(file, replaces=_BACKUP) as out:
        connect(socket, as_user).download(url("backup"), out)
        written = out.tell()
    if json:
        print_json({"file": text(file), "bytes": written})
    else:
        print(f"Saved {text(file)} ({size(written >> 10)}).")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `judge backup`.")],
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="A new data folder.")] = None,
    json: JsonFlag = False,
) -> None:
    """Unpack a backup into a new data folder."""
    from judged.services.backups import restore
    from judged.store.folder import DataFolder

    folder = DataFolder(data or default_data())
    count = restore(file, folder)
    if json:
        print_json({"data": text(folder.path), "submissions": count})
    else:
        print(f"Restored {counted(count, 'submission')}. Next: judge serve --data {text(folder.path)}")
