from pathlib import Path
from typing import Annotated

import typer

from judge.output import JsonFlag, plain, print_json

PANEL = "Problems"


def command(
    name: Annotated[Path, typer.Argument(help="The folder to create. Its name is the problem's id.")],
    json: JsonFlag = False,
) -> None:
    """Start a problem package that already passes `judge check`."""
    import shlex

    from judged.check.starter import start_package

    written = start_package(name)
    if json:
        print_json({"path": str(name), "files": written})
        return
    print(plain("\n  ".join([f"Created {name}:", *written])))
    print(plain(f"Make it your own, and verify it with: judge check {shlex.quote(str(name))}"))
