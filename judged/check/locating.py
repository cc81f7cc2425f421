"""The packages that the user's paths come to."""

import os
from collections.abc import Iterable
from pathlib import Path

from judged.errors import InputError
from judged.packages import find, holder_of


def locate(paths: Iterable[Path]) -> dict[Path, Path]:
    """Each package once, with the path it was found from: outside a repository, that bounds its links."""
    located: dict[str, tuple[Path, Path]] = {}
    for named in paths:
        given = holder_of(named) or named
        packages = find(given)
        if not packages:
            raise InputError(
                f"{given}: there is no problem package here or below; `judge new NAME` starts one"
            )
        for path in packages:
            located.setdefault(os.path.realpath(path), (path, given))
    return dict(located.values())
