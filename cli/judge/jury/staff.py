"""`judge contest staff`, which names a contest's own staff, and `judge contest readmit`."""

from typing import Annotated

import typer

from judge.client import connect, url
from judge.options import AsOption, ContestId, JsonFlag, SocketOption
from judge.terminal import print_json, table, text
from judged.schema.accounts import Appointment, Readmitted, StaffList


def _names(flag: str, help: str) -> object:
    return typer.Option(flag, metavar="USER", help=help, show_default=False)


def staff(
    contest: ContestId,
    jury: Annotated[list[str] | None, _names("--jury", "Put this account on the contest's jury.")] = None,
    runner: Annotated[list[str] | None, _names("--runner", "Let this account deliver balloons.")] = None,
    observer: Annotated[
        list[str] | None, _names("--observer", "Let this tool read all of the CLICS API.")
    ] = None,
    remove: Annotated[list[str] | None, _names("--remove", "Take this account off the staff.")] = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """List or change a contest's own staff. `judge user add` makes their accounts."""
    client = connect(socket, as_user)
    for names, wanted in (
        (jury, Appointment("jury")),
        (runner, Appointment("runner")),
        (observer, Appointment("observer")),
    ):
        for name in names or ():
            client.call(StaffList, "PUT", url("contests", contest, "staff", name), wanted)
    for name in remove or ():
        client.call(StaffList, "DELETE", url("contests", contest, "staff", name))
    listing = client.get(StaffList, url("contests", contest, "staff"))
    if json:
        print_json(listing)
    elif listing.staff:
        print(table(("User", "Role"), [(text(member.name), member.role) for member in listing.staff]))
    else:
        print(f"{text(contest)} has no staff of its own; add some with --jury USER.")


def readmit(
    contest: ContestId,
    user: Annotated[str, typer.Argument(help="The student's user name.")],
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Let a student into an exclusive contest again, on another device. The earlier one is logged out."""
    who = connect(socket, as_user).call(Readmitted, "DELETE", url("contests", contest, "devices", user))
    if json:
        return print_json(who)
    return print(f"{text(who.user)} is logged out at {text(who.address)}, and may open the exam again.")
