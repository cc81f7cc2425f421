"""`judge user`: accounts and their roles."""

import pwd
from typing import Annotated

import typer
from msgspec import UNSET
from msgspec.structs import asdict

from judge.client import connect, url
from judge.options import AsOption, JsonFlag, SocketOption, read_password
from judge.terminal import print_json, table, text
from judge.views import slips
from judged.errors import InputError
from judged.schema.accounts import (
    Account,
    AccountEdit,
    AccountList,
    DeletedAccount,
    PasswordChoice,
    Role,
    Slip,
)
from judged.words import counted

app = typer.Typer(help="Accounts and their roles.", no_args_is_help=True)


AccountName = Annotated[str, typer.Argument(help="The account's name.")]
LinkOption = Annotated[
    str | None,
    typer.Option(metavar="LOGIN", help="The Unix user, by name or uid, who is this account on the socket."),
]


@app.command()
def add(
    name: AccountName,
    role: Annotated[Role, typer.Option(case_sensitive=False)] = "contestant",
    link: LinkOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Add an account. Unless it is linked to a Unix user, it gets a generated password."""
    wanted = AccountEdit(name=name, role=role, uid=None if link is None else _uid(link))
    client = connect(socket, as_user)
    account = client.call(Account, "POST", url("users"), wanted)
    if link is not None:
        return print_json(account) if json else print(_account_line(account))
    secret = client.call(Slip, "POST", url("users", name, "password"), PasswordChoice()).password
    if json:
        return print_json(asdict(account) | {"password": secret})
    return print(f"{_account_line(account)}, password {secret}")


@app.command()
def password(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="The accounts' names.")],
    choose: Annotated[
        bool, typer.Option("--choose", help="Ask for the password, or read it from stdin.")
    ] = False,
    sheet: slips.SheetOption = None,
    address: slips.AddressOption = None,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Give accounts new passwords, and log them out everywhere."""
    if choose and len(names) > 1:
        raise InputError("--choose takes one account")
    client = connect(socket, as_user)
    known = {user.name.lower(): user.name for user in client.get(AccountList, url("users")).users}
    if unknown := [name for name in names if name.lower() not in known]:  # before any password is lost
        raise InputError(f"there is no user {unknown[0]}")
    wanted = PasswordChoice(read_password(confirm=True) if choose else None)
    with slips.sheet_of(sheet, "judge", address or client.address) as made:
        for name in dict.fromkeys(known[name.lower()] for name in names):
            made.append(client.call(Slip, "POST", url("users", name, "password"), wanted))
    if json:
        return print_json({"logins": [{"username": slip.name, "password": slip.password} for slip in made]})
    if sheet:
        return print(slips.written_line(sheet, made))
    rows = [(text(slip.name), "as chosen" if choose else slip.password) for slip in made]
    return print(table(("User", "Password"), rows))


@app.command("list")
def list_(socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False) -> None:
    """List the accounts."""
    listing = connect(socket, as_user).get(AccountList, url("users"))
    if json:
        return print_json(listing)
    rows = [(text(user.name), user.role, user.uid) for user in listing.users]
    return print(table(("User", "Role", "Unix uid"), rows))


@app.command()
def edit(
    name: AccountName,
    role: Annotated[Role | None, typer.Option(case_sensitive=False)] = None,
    rename: Annotated[str | None, typer.Option(metavar="NAME", help="Its new name.")] = None,
    link: LinkOption = None,
    unlink: Annotated[bool, typer.Option("--unlink", help="Cut its link to a Unix user.")] = False,
    socket: SocketOption = None,
    as_user: AsOption = None,
    json: JsonFlag = False,
) -> None:
    """Change an account's role, name or link."""
    if link is not None and unlink:
        raise InputError("--link cannot go with --unlink")
    uid = _uid(link) if link is not None else None if unlink else UNSET
    changes = AccountEdit(name=rename or UNSET, role=role or UNSET, uid=uid)
    if changes == AccountEdit():
        raise InputError("say what to change; `judge user edit --help` lists the options")
    account = connect(socket, as_user).call(Account, "PATCH", url("users", name), changes)
    return print_json(account) if json else print(_account_line(account))


@app.command()
def delete(
    name: AccountName, socket: SocketOption = None, as_user: AsOption = None, json: JsonFlag = False
) -> None:
    """Delete an account, with its submissions."""
    answer = connect(socket, as_user).call(DeletedAccount, "DELETE", url("users", name))
    return (
        print_json(answer)
        if json
        else print(f"Deleted {text(name)} and {counted(answer.submissions, 'submission')}.")
    )


def _uid(login: str) -> int:
    try:
        return int(login) if login.isdecimal() else pwd.getpwnam(login).pw_uid
    except KeyError:
        raise InputError(f"this machine has no user named {login}") from None


def _account_line(account: Account) -> str:
    link = "" if account.uid is None else f", linked to uid {account.uid}"
    return f"{text(account.name)}: {account.role}{link}"
