from typing import Annotated

import typer

PANEL = "Administration"


def command(
    options: Annotated[
        list[str] | None, typer.Argument(metavar="[-- OPTIONS]", help="More options for `judge serve`.")
    ] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Set it all up and start it; needs root.")
    ] = False,
    apparmor: Annotated[bool, typer.Option("--apparmor", help="Print the AppArmor profile instead.")] = False,
) -> None:
    """Print or install a systemd unit that runs the daemon as an unprivileged user."""
    from judge import systemd

    if install:
        systemd.install(options or [])
        print(f"The daemon is running. Put problems in {systemd.PROBLEMS}, and see `judge status`.")
    else:
        print(systemd.apparmor_profile() if apparmor else systemd.unit(options or []), end="")
