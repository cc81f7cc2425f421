"""`judge login`, `judge logout` and `judge password`."""

import os
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
import typer

from judge.client import SavedLogin, StrangeReply, connect, connect_to, login_file, saved_login, url
from judge.files import saving
from judge.options import JsonFlag, SocketOption, read_password
from judge.terminal import plain, print_json, text
from judged.errors import InputError, JudgeError
from judged.schema.accounts import Account, Credentials, LoggedOut, PasswordChange, Session

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def login(
    address: Annotated[
        str, typer.Argument(metavar="URL", help="Where `judge serve --listen` can be reached.")
    ],
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Your user name; else it is asked for.")
    ] = None,
    ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Trust this certificate, such as a self-signed one.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Use a judge on another machine from now on. The password is asked for, or read from stdin."""
    try:
        authority = ca.read_text("ascii", "ignore") if ca else None
    except OSError as error:
        raise InputError(f"cannot read {ca}: {error.strerror}") from None
    login = SavedLogin(_origin(address), authority=authority)
    if login.url.startswith("http:") and urlsplit(login.url).hostname not in _THIS_MACHINE:
        print(f"judge: {login.url} is not encrypted; the network can read your password", file=sys.stderr)
    if user is None and not sys.stdin.isatty():
        raise InputError("say who you are with --user")
    given = Credentials(user or typer.prompt("User", err=True), read_password())
    try:
        session = connect_to(login).call(Session, "POST", url("tokens"), given)
    except StrangeReply:  # such as a proxy's page that leads on to https
        raise InputError(
            f"what answers at {login.url} is not a judge; check the port, and http or https"
        ) from None
    login_file().parent.mkdir(parents=True, exist_ok=True)
    with saving(login_file(), replaces=b"") as file:
        file.write(msgspec.json.encode(msgspec.structs.replace(login, token=session.token)))
    if os.environ.get("JUDGE_SOCKET"):
        print("judge: JUDGE_SOCKET is set, and comes before this login; unset it", file=sys.stderr)
    if json:
        return print_json({"url": login.url, "user": session.user, "expires_ms": session.expires_ms})
    return print(f"Logged in to {login.url} as {text(session.user)}.")


def logout(json: JsonFlag = False) -> None:
    """End the login, and go back to this machine's daemon."""
    if (login := saved_login()) is None:
        raise InputError("you are not logged in")
    login_file().unlink()
    try:
        connect_to(login).call(LoggedOut, "DELETE", url("tokens", "current"))
    except (InputError, JudgeError) as error:
        print(f"judge: the token is deleted here, but was not revoked: {plain(str(error))}", file=sys.stderr)
    return print_json({"logged_out": login.url}) if json else print(f"Logged out of {login.url}.")


def password(socket: SocketOption = None, json: JsonFlag = False) -> None:
    """Change your password. The present and the new one are asked for, or are two lines of stdin."""
    client = connect(socket, None)
    wanted = PasswordChange(read_password("Present password"), read_password("New password", confirm=True))
    account = client.call(Account, "POST", url("me", "password"), wanted)
    return print_json(account) if json else print(f"The password of {text(account.name)} is changed.")


def _origin(url: str) -> str:
    """The scheme and host, so that the address of any of the judge's pages will do."""
    try:
        parts = urlsplit(url.strip())
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and "@" not in parts.netloc
        ):
            return f"{parts.scheme}://{parts.netloc.encode('idna').decode()}"
    except ValueError:
        pass
    raise InputError(f"{url!r} is not an address such as https://judge.example.org or http://10.0.0.5:8080")
