"""A sheet of password slips, to print and cut up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from html import escape
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from judge.terminal import text
from judged.words import counted

Login = dict[str, Any]

SheetOption = Annotated[
    Path | None, typer.Option("--slips", metavar="FILE", help="Where to write the printable password slips.")
]
AddressOption = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="The judge's address, to print on each slip.")
]

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Password slips</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
  @page { margin: 12mm }
  html { font: 11pt/1.4 sans-serif; overflow-wrap: anywhere }
  body { display: grid; grid-template-columns: 1fr 1fr; max-width: 190mm; margin: auto }
  section { padding: 6mm; border: 1px dashed #999; margin: 0 -1px -1px 0; break-inside: avoid }
  h2 { margin: 0; font-size: 13pt }
  p, dt { margin: 0; color: #555 }
  dl { display: grid; grid-template-columns: auto 1fr; gap: 1mm 4mm; align-items: baseline; margin: 3mm 0 0 }
  dd { margin: 0; font: 11pt monospace; white-space: pre-wrap }
</style>
"""


class Who(StrEnum):
    missing = "missing"
    all = "all"
    none = "none"


class _NoSlips(Exception):
    pass


def unused_path(contest: str) -> Path:
    """An earlier sheet may hold the only copy of other teams' passwords."""
    names = (f"{contest}-slips{f'-{number}' * (number > 1)}.html" for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))


@contextmanager
def writing(path: Path | None, title: str, address: str | None) -> Iterator[list[Login]]:
    """A list to fill. The file is opened first, since passwords cannot be read back if that fails."""
    from judge.files import saving

    logins: list[Login] = []
    if path is None:
        yield logins
        return
    with suppress(_NoSlips), saving(path) as file:
        yield logins
        if not logins:
            raise _NoSlips
        file.write(
            (_HEAD + "".join(_slip(login, title, address) for login in logins)).encode(errors="replace")
        )


def told(path: Path | None, logins: list[Login]) -> list[str]:
    sentence = (
        f"Wrote {counted(len(logins), 'password slip')} to {text(path)}; open it in a browser to print."
    )
    return [sentence] if path and logins else []


def _slip(login: Login, title: str, address: str | None) -> str:
    team = login.get("team_name") or login["username"]
    about = " · ".join(filter(None, (title, login.get("name") != team and login.get("name"))))
    facts = {"Address": address, "User": login["username"], "Password": login["password"]}
    rows = "".join(f"<dt>{label}</dt><dd>{escape(value)}</dd>" for label, value in facts.items() if value)
    return f"<section><h2>{escape(team)}</h2><p>{escape(about)}</p><dl>{rows}</dl></section>\n"
