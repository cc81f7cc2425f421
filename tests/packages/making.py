"""Small packages, written from a mapping of paths to contents."""

import zipfile
from pathlib import Path

MODERN = "problem_format_version: 2025-09\nname: Sum\nuuid: 0f8fad5b-d9cb-469f-a165-70867728950e\n"
VALIDATOR = "raise SystemExit(42)\n"


class Link(str):
    """Content that makes a symlink."""


def write(folder: Path, files: dict) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if content is None:
            continue
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_zip(path: Path, files: dict) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o120777 if isinstance(content, Link) else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return path


def pairs(*names: str) -> dict:
    return {f"data/{name}.{end}": f"{name} {end}\n" for name in names for end in ("in", "ans")}


def icpc(yaml: str = "", files: dict | None = None, tests=("sample/1", "secret/1")) -> dict:
    statement = "statement/problem.en.md" if "version" in yaml else "problem_statement/problem.tex"
    return {"problem.yaml": yaml, statement: "Add.\n", **pairs(*tests), **(files or {})}


def content(file) -> bytes:
    data = Path(file.path).read_bytes()
    assert len(data) == file.size
    return data


def by_name(package) -> dict:
    return {test.name: test for test in package.problem.root.tests()}


def findings(package) -> set:
    return {(finding.code, finding.path) for finding in package.findings}
