"""`judge generate`: writes tests into their package, and a record of them. No other file is ever changed."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from judged.errors import InputError
from judged.folders import work_folder
from judged.generate import read_plan
from judged.generate.generation import generate
from judged.generate.plan import RECORD, OnProgress, content_of, own_files
from judged.judging.engine import Engine
from judged.packages.loading import open_package
from judged.packages.model import Finding
from judged.packages.reader import PackageRefusal, Reader, repository_of

_HEADING = "# The files that `judge generate` wrote. It replaces or removes one only while it is unchanged.\n"


class WrittenTests(Struct, frozen=True, kw_only=True):
    path: str
    ok: bool = False
    tests: int = 0
    written: list[str] = []
    removed: list[str] = []
    findings: list[Finding]


def write_tests(engine: Engine, path: Path, root: Path, progress: OnProgress) -> WrittenTests | None:
    """`judge generate`. It writes nothing unless every test can be made. None: the package has no rules."""
    with work_folder() as work:
        try:
            reader = open_package(path, work, repository_of(path) or root)
            if (plan := read_plan(reader)) is None:
                return None
            made = generate(engine, reader, plan, work, thorough=True, progress=progress)
            broken = (plan.script and not made.tests) or any(
                finding.code in ("generator-failed", "invalid-input") for finding in made.findings
            )
            written, removed = ([], []) if broken else _write_files(reader, made.files, made.links)
        except PackageRefusal as fault:
            refused = Finding(level="error", code="bad-package", path=fault.path, message=fault.reason)
            return WrittenTests(path=str(path), findings=[refused])
        findings = [finding for finding in made.findings if finding.code != "missing-test"]
        for folder in filter(reader.exists, ("input_visualizer", "output_visualizer")):
            message = "is not run, so the tests get no pictures; `bt generate` draws them"
            findings.append(Finding(level="warning", code="ignored-file", path=folder, message=message))
    ok = not broken and all(finding.level != "error" for finding in findings)
    return WrittenTests(
        path=str(path), ok=ok, tests=made.tests, written=written, removed=removed, findings=findings
    )


def _write_files(reader: Reader, files: dict[str, str], links: dict[str, str]) -> tuple[list[str], list[str]]:
    """Make the package's generated files these, by path. Returns the paths written and those removed."""
    own = own_files(reader)
    marks = {
        path: "-> " + os.path.relpath(links[path], os.path.dirname(path))
        if path in links
        else content_of(file)
        for path, file in files.items()
    }
    written = [path for path in marks if own.get(path) != marks[path]]
    removed = [path for path in own if path not in marks]
    try:
        if written:  # recorded first, so that a file of a run that is cut short is still known as ours
            _save(reader, [*own.items(), *((path, marks[path]) for path in written)])
        for path in removed:
            _inside(reader, path).unlink()
            with suppress(OSError):
                os.removedirs(Path(reader.folder, path).parent)
        for path in written:
            target = _inside(reader, path)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(".draft")
            draft.unlink(missing_ok=True)
            if path in links:
                draft.symlink_to(marks[path].removeprefix("-> "))
            else:
                shutil.copyfile(files[path], draft)
            draft.replace(target)
        if written or removed:
            _save(reader, list(marks.items()))
    except OSError as error:
        raise InputError(f"cannot write {error.filename or reader.label}: {error.strerror}") from None
    return written, removed


def _inside(reader: Reader, path: str) -> Path:
    target = Path(reader.folder, path)
    if not Path(os.path.realpath(target.parent)).is_relative_to(reader.folder):
        raise reader.refusal(path, "its folder is a link that leaves the package, so it is not written")
    return target


def _save(reader: Reader, marks: list[tuple[str, str]]) -> None:
    draft = Path(reader.folder, f"{RECORD}.draft")
    draft.unlink(missing_ok=True)
    draft.write_text(
        _HEADING + "".join(f"{path}\t{mark}\n" for path, mark in sorted(marks)), encoding="utf-8"
    )
    draft.replace(draft.with_name(RECORD))
