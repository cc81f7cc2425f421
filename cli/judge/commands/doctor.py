from typing import Annotated

import typer

from judge.output import JsonFlag

PANEL = "Administration"


def command(
    language: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Try only this language, which must then work.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Try the sandbox and every language for real, and name the fix for whatever fails."""
    from judge.examination import examine

    raise typer.Exit(0 if examine(language or [], json) else 1)
