"""An export under way: its files, and what it has had to leave out."""

import re
from pathlib import Path
from typing import Literal

import yaml
from msgspec import Struct

from judged.packages import PackageRefusal
from judged.packages.model import InputValidator, Package, Problem

ExportFormat = Literal["2025-09", "domjudge"]


class Export(Struct):
    """`files` has the content, or a file that holds it, by path in the zip."""

    package: Package
    format: ExportFormat
    files: dict[str, bytes | Path] = {}
    notes: list[str] = []

    @property
    def problem(self) -> Problem:
        return self.package.problem

    @property
    def domjudge(self) -> bool:
        return self.format == "domjudge"

    @property
    def legacy(self) -> bool:
        """True for the legacy layout. A multi-pass problem needs the draft that came after it."""
        return self.domjudge and self.problem.limits.passes == 1

    @property
    def from_icpc(self) -> bool:
        return self.problem.format in ("legacy", "2025-09")

    def input_validators(self) -> dict[str, InputValidator]:
        """Each by a folder name of its own. Scripts stay files, so they come last and take no program's."""
        named: dict[str, InputValidator] = {}
        for validator in sorted(self.package.input_validators, key=lambda one: one.kind in ("ctd", "viva")):
            name = allowed_name(validator.name.partition(".")[0])
            while name in named:
                name = f"other_{name}"
            named[name] = validator
        return named

    def refusal(self, what: str) -> PackageRefusal:
        return PackageRefusal(self.package.path, "", f"the {self.format} format cannot express {what}")

    def add_folder(self, folder: str, files: dict[str, bytes]) -> None:
        self.files |= {f"{folder}/{name}": content for name, content in files.items()}

    def add_yaml(self, path: str, values: dict[str, object]) -> None:
        if values:
            self.files[path] = yaml.safe_dump(values, allow_unicode=True, sort_keys=False).encode()


def allowed_name(name: str) -> str:
    """The nearest name that every version of the format allows."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_.-") or "x"


def names_in_order(names: list[str]) -> list[str]:
    """Allowed names that sort as they are given: these, or else these with numbers before them."""
    names = list(map(allowed_name, names))
    if names == sorted(set(names)):
        return names
    return [f"{number:0{len(str(len(names)))}}-{name}" for number, name in enumerate(names, 1)]
