"""`judge new`: a small package that passes the check, to be changed into one's own."""

import json
import os
import uuid
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from string import Template

from judged.errors import InputError


def start_package(folder: Path, template: dict[str, str] | None = None) -> list[str]:
    """Writes a starter package, or `template`'s files, into a new or empty folder. Returns their paths."""
    name = Path(os.path.abspath(folder)).name
    if not name.isprintable():
        raise InputError(f"{name!r} cannot be the name of a problem")
    title = name.replace("-", " ").replace("_", " ")
    contents = dict(template or _template(files("judged.check") / "template", ""))
    contents["problem.yaml"] = Template(contents["problem.yaml"]).substitute(
        title=json.dumps(title[:1].upper() + title[1:], ensure_ascii=False), uuid=uuid.uuid4()
    )
    try:
        if folder.exists() and (not folder.is_dir() or set(os.listdir(folder)) - {".git"}):
            raise InputError(f"{folder} already exists; choose another name")
        for path, text in contents.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot create {folder}: {error.strerror}") from None
    return sorted(contents)


def _template(folder: Traversable, prefix: str) -> Iterator[tuple[str, str]]:
    for entry in folder.iterdir():
        if entry.is_file():
            yield prefix + entry.name, entry.read_text(encoding="utf-8")
        elif entry.name != "__pycache__":  # pip compiles every .py that it installs
            yield from _template(entry, f"{prefix}{entry.name}/")
