"""A sheet of password slips, to print and cut up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from judge.files import check_free, saving
from judge.terminal import text
from judged.schema.accounts import Slip
from judged.words import counted

SheetOption = Annotated[
    Path | None, typer.Option("--slips", metavar="FILE", help="A new file for the printable password slips.")
]
AddressOption = Annotated[
    str | None,
    typer.Option("--url", metavar="URL", help="The address on each slip; by default, the daemon's own."),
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


def unused_path(stem: str) -> Path:
    """`STEM-slips.html`, numbered if that exists: an earlier sheet may be the only copy of its passwords."""
    names = (f"{stem}-slips{f'-{number}' * (number > 1)}.html" for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))


@contextmanager
def sheet_of(path: Path | None, title: str, address: str | None) -> Iterator[list[Slip]]:
    """A list to fill, which is written to `path` at the end, even after an error.

    Passwords cannot be read back from the daemon, so a path that will not do is refused before any is made.
    """
    if path:
        check_free(path)
    slips: list[Slip] = []
    try:
        yield slips
    finally:
        if path and slips:
            with saving(path) as file:
                page = _HEAD + "".join(_section(slip, title, address) for slip in slips)
                file.write(page.encode(errors="replace"))


def written_line(path: Path, slips: list[Slip]) -> str:
    return f"Wrote {counted(len(slips), 'password slip')} to {text(path)}; open it in a browser to print."


def _section(slip: Slip, title: str, address: str | None) -> str:
    heading = slip.team_name or slip.full_name or slip.name
    about = " · ".join(filter(None, (title, "" if slip.full_name == heading else slip.full_name)))
    facts = {"Address": address or slip.url, "User": slip.name, "Password": slip.password}
    rows = "".join(f"<dt>{label}</dt><dd>{escape(value)}</dd>" for label, value in facts.items() if value)
    return f"<section><h2>{escape(heading)}</h2><p>{escape(about)}</p><dl>{rows}</dl></section>\n"
