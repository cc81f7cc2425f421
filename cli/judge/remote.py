"""The login that `judge login` saves, by which commands reach a daemon on another machine."""

import http.client
import json
import ssl
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import typer

from judged.errors import InputError
from judged.folders import config_folders

_CONNECT_SECONDS = 15


class Login(NamedTuple):
    url: str
    token: str = ""
    authority: str | None = None  # the certificates to trust in place of the system's, as PEM


def path() -> Path:
    return config_folders()[-1] / "login.json"


def saved() -> Login | None:
    try:
        return Login(**json.loads(path().read_bytes()))
    except (FileNotFoundError, PermissionError):
        return None
    except (ValueError, TypeError):
        raise InputError(f"{path()} is damaged; delete it, or use `judge login` again") from None


def origin(url: str) -> str:
    """The address of any of the judge's pages will do."""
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


def connection(login: Login) -> http.client.HTTPConnection:
    scheme, host, *_ = urlsplit(login.url)
    try:
        if scheme == "http":
            return http.client.HTTPConnection(host, timeout=_CONNECT_SECONDS)
        context = ssl.create_default_context(cadata=login.authority)
        return http.client.HTTPSConnection(host, timeout=_CONNECT_SECONDS, context=context)
    except http.client.InvalidURL as error:
        raise InputError(f"{login.url} is not an address: {error}") from None
    except ssl.SSLError:
        raise InputError("the file given as --ca holds no PEM certificate") from None


def read_password(confirm: bool = False) -> str:
    """Never from an argument, which other users of the machine could read."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("Password", hide_input=True, confirmation_prompt=confirm, err=True))
