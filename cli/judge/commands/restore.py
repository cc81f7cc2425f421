from pathlib import Path
from typing import Annotated

import typer

from judge.output import JsonFlag, print_json
from judge.views.columns import text
from judged.words import counted

PANEL = "Administration"


def command(
    file: Annotated[Path, typer.Argument(help="A file from `judge backup`.")],
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="A new data folder.")] = None,
    json: JsonFlag = False,
) -> None:
    """Unpack a backup into a new data folder."""
    from judged.daemon.backup import restore
    from judged.daemon.data import DataFolder
    from judged.daemon.places import default_data

    folder = DataFolder(data or default_data())
    count = restore(file, folder)
    if json:
        print_json({"data": text(folder.path), "submissions": count})
    else:
        print(f"Restored {counted(count, 'submission')}. Next: judge serve --data {text(folder.path)}")
