"""`judge fleet` on the daemon's machine, and `judge worker` on each of the others."""

import re
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from judge.client import connect, url
from judge.options import AsOption, JsonFlag, SandboxOption, SocketOption
from judge.terminal import print_json, table, text
from judged.schema.fleet import (
    Invitation,
    MachineAction,
    MachineList,
    MachineView,
    NatsPermissions,
    NewMachine,
)
from judged.words import counted

app = typer.Typer(help="The machines that judge for the daemon.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The machine's name.")]


def worker(
    file: Annotated[Path, typer.Argument(help="The file from `judge fleet invite`.")],
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="Jobs to judge at once; about one per core."),
    ] = None,
    cache_mib: Annotated[
        int, typer.Option(metavar="N", min=1, help="How much of test files to keep.")
    ] = 10_240,
    sandbox: SandboxOption = None,
) -> None:
    """Join a daemon's fleet, and judge for it."""
    import asyncio

    from judged.fleet.agent import work
    from judged.fleet.uplink import read_invitation
    from judged.log import start_logging
    from judged.sandbox import default_jobs

    way = read_invitation(file)
    start_logging()
    asyncio.run(work(way, workers or default_jobs(), cache_mib << 20, sandbox))


@app.command()
def invite(
    name: Name,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to write it; else NAME.json.")
    ] = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST", help="How that machine reaches this one; also HOST:PORT.")
    ] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Write the one file that a machine needs to join. It is a secret."""
    from judge.files import saving

    path = output or Path(f"{name.replace('/', '')}.json")
    with saving(path, replaces=rb'"user": "judge-worker-' + re.escape(name.lower()).encode() + b'"') as file:
        made = connect(socket, as_user).call(Invitation, "POST", url("fleet"), NewMachine(name, address))
        file.write(msgspec.json.format(msgspec.json.encode(made)) + b"\n")
    if json:
        return print_json({"name": made.name, "file": text(path), "url": made.url})
    if not made.certificate_name:
        print("Add its user to your NATS cluster: `judge fleet permissions` prints them all.")
    return print(
        f"Copy {text(path)} to {made.name}, and run there: judge worker {text(path.name)}\n"
        f"It will call {made.url}."
    )


@app.command("list")
def list_(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """List the machines, and why any is idle."""
    listing = connect(socket, as_user).get(MachineList, url("fleet"))
    if json:
        return print_json(listing)
    rows = [
        (m.name, m.state, m.workers, m.busy, m.speed, m.load, text(m.reason or "")) for m in listing.machines
    ]
    if rows:
        print(table(("Machine", "State", "Workers", "Busy", "Speed", "Load", "Note"), rows) + "\n")
    serving = sum(machine.workers for machine in listing.machines if machine.state == "serving")
    return print(f"{counted(serving, 'worker')} serving, and {listing.workers_wanted} wanted.")


@app.command()
def drain(name: Name, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """Give a machine no more jobs. It finishes those that it has."""
    _change(name, "drain", socket, as_user, json, "gets no more jobs")


@app.command()
def resume(name: Name, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """Give a drained machine jobs again."""
    _change(name, "resume", socket, as_user, json, "gets jobs again")


@app.command()
def accept(name: Name, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """Let a machine judge for contests although its speed differs from theirs."""
    _change(name, "accept", socket, as_user, json, "may judge at any speed")


@app.command()
def revoke(name: Name, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """Shut a machine out at once. Its jobs go to others."""
    _change(
        name,
        "revoke",
        socket,
        as_user,
        json,
        f"is shut out; `judge rejudge start --worker {text(name)}` judges its work again",
    )


@app.command()
def permissions(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """Print the users, with their passwords, that an existing NATS cluster must have."""
    needed = connect(socket, as_user).get(NatsPermissions, url("fleet", "permissions"))
    return print_json(needed) if json else print(needed.configuration, end="")


def _change(
    name: str, action: MachineAction, socket: Path | None, as_user: str | None, json: bool, outcome: str
) -> None:
    machine = connect(socket, as_user).call(MachineView, "POST", url("fleet", name, action))
    return print_json(machine) if json else print(f"{machine.name} {outcome}.")
