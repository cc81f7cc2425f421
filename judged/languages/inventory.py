"""What a toolchain's headers and libraries held when it was first used, so that damage to them shows.

A compiler blames the source for a header that is missing or empty, and the profile's own program uses too few
of them to notice. A new version or a run of the package manager starts a new inventory.
"""

import glob
import os
from contextlib import suppress

from judged.errors import JudgeError
from judged.languages.profile import Language
from judged.languages.toolchains import PACKAGE_LISTS, Toolchain, stamps_of
from judged.memo import Stamp, fact_about, hash_of, key_of, path_of, remembered, stamp_of
from judged.sandbox import MIB

_Files = dict[str, tuple[Stamp, str]]  # with the hash of each


class Inventory:
    """The files that the probe names, and those that match its `reads`. It is taken now, unless it was."""

    def __init__(self, language: Language, tools: Toolchain) -> None:
        self._name, self._root = language.name, tools.root() or ""
        managed = [] if tools.image else [*PACKAGE_LISTS, *(f"{path}/conda-meta" for path in tools.paths)]
        self._key = key_of("inventory", tools.image, tools.version, tools.variables, stamps_of(managed))
        self._files = remembered(self._key, _Files, lambda: self._take(language, tools))

    def check(self, message: str = "") -> None:
        """Raises JudgeError if a file has changed. One that the compiler's `message` names is read anyway."""
        for path, (stamp, digest) in self._files.items():
            try:
                if path in message:
                    whole = hash_of(self._root + path) == digest
                else:
                    whole = stamp_of(os.stat(self._root + path)) == stamp or self._hash(path) == digest
                fault = "" if whole else "has changed"
            except OSError as error:
                fault = f"cannot be read ({error.strerror})"
            if fault:
                raise JudgeError(
                    f"{self._name} is damaged: {self._root}{path} {fault}. Restore it or install the"
                    f" toolchain again. If that was meant, delete {path_of(self._key)}."
                )

    def _take(self, language: Language, tools: Toolchain) -> _Files:
        # A command may be an admin's script. One that changes is another toolchain, which is proved anew.
        named = (words for name, words in tools.variables.items() if name not in language.tools)
        paths = [word for words in named for word in words if word.startswith("/")]
        for pattern in "".join(tools.variables.get("reads", ())).split(":/")[1:]:
            paths += [f"/{path}" for path in glob.glob(pattern, root_dir=f"{self._root}/", recursive=True)]
        files = {}
        for path in map(os.path.normpath, paths):
            with suppress(OSError):  # such as a folder
                if not (self._root and os.path.islink(self._root + path)):  # which may lead to the host's
                    files[path] = stamp_of(os.stat(self._root + path)), self._hash(path)
        return files

    def _hash(self, path: str) -> str:
        return fact_about(self._root + path, hash_of, keep_from=MIB)
