"""`judge check`: checks packages, and reports to a person, as JSON, or to a CI system."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from msgspec import Struct

from judge.files import saving
from judge.terminal import plain, print_json
from judge.views.check import CheckView, worded
from judged.check.packages import check_packages, empty_cache
from judged.check.report import JUDGE_FAILED, CheckSettings, PackageReport
from judged.errors import InputError
from judged.folders import cache_folder
from judged.packages.discovery import locate
from judged.packages.model import Finding
from judged.sandbox import Sandbox


class CheckRequest(Struct, frozen=True, kw_only=True):
    paths: list[Path]
    exclude: list[str]
    settings: CheckSettings
    no_cache: bool
    junit: Path | None
    json: bool


def check_locally(sandbox: Sandbox, request: CheckRequest, packages: dict[Path, Path], watch: bool) -> int:
    """Returns the exit status."""
    with empty_cache() if request.no_cache else nullcontext(cache_folder()) as cache:
        if not watch:
            return _once(sandbox, cache, request, packages)
        from judge.watch import keep_watching

        watched = list({*request.paths, *packages.values()})  # a path may be only a part of its package
        return keep_watching(
            watched, lambda: _once(sandbox, cache, request, locate(request.paths, request.exclude))
        )


def _once(sandbox: Sandbox, cache: Path, request: CheckRequest, packages: dict[Path, Path]) -> int:
    if request.json:
        reports = list(check_packages(sandbox, cache, packages, request.settings))
        print_json({"packages": reports, "sandbox": sandbox.level})
    else:
        with (
            CheckView(list(map(str, packages))) as view,
            closing(check_packages(sandbox, cache, packages, request.settings, view.progress)) as results,
        ):
            reports = list(map(view.finished, results))
        view.conclude(reports, sandbox.level)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        # The runner reads both streams, and JSON must have stdout to itself.
        (sys.stderr if request.json else sys.stdout).writelines(annotations(reports))
    if request.junit:
        _write_junit(request.junit, reports, request.settings.strict)
    if any(finding.code == JUDGE_FAILED for report in reports for finding in report.findings):
        return 3
    return 0 if all(report.ok for report in reports) else 1


def _write_junit(path: Path, reports: list[PackageReport], strict: bool) -> None:

    document = junit(reports, strict)
    try:
        # Left alone when it is the same, or --watch would wake for its own report without end.
        if not (path.is_file() and path.read_bytes() == document):
            path.parent.mkdir(parents=True, exist_ok=True)
            with saving(path, replaces=rb"<testsuites\b", private=False) as file:
                file.write(document)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def annotations(reports: list[PackageReport]) -> Iterator[str]:
    """GitHub's workflow commands, which pin each finding to its file. It shows only the first few."""
    workspace = os.environ.get("GITHUB_WORKSPACE", ".")
    for report in reports:
        for finding in report.findings:
            file = os.path.join(report.path, finding.path) if os.path.isdir(report.path) else report.path
            where, title = os.path.relpath(file, workspace), f"{report.name}: {finding.code}"
            properties = f"file={_escaped(where, ':,')},title={_escaped(title, ':,')}"
            yield f"::{finding.level} {properties}::{_escaped(worded(finding))}\n"


def junit(reports: list[PackageReport], strict: bool) -> bytes:
    """A suite per package: one case for each solution, and one for the rest."""
    root = Element("testsuites", name="judge check")
    for report in reports:
        suite = SubElement(root, "testsuite", name=_xml(report.name))
        paths = {solution.path for solution in report.submissions}
        _case(suite, "package", 0, [each for each in report.findings if each.path not in paths], strict)
        for solution in report.submissions:
            own = [finding for finding in report.findings if finding.path == solution.path]
            case = _case(suite, solution.name, sum(case.runtime_ms for case in solution.cases), own, strict)
            if solution.verdict is None and case.find("failure") is None:
                case.insert(0, Element("skipped", message=_xml(own[0].message) if own else "was not run"))
    for element in (root, *root):
        counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        element.attrib |= {name: str(sum(1 for _ in element.iter(tag))) for name, tag in counted.items()}
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _case(suite: Element, name: str, ms: int, findings: list[Finding], strict: bool) -> Element:
    case = SubElement(
        suite, "testcase", classname=suite.attrib["name"], name=_xml(name), time=f"{ms / 1000:.3f}"
    )
    failures = [finding for finding in findings if strict or finding.level == "error"]
    if failures:
        tag = "error" if failures[0].code == JUDGE_FAILED else "failure"
        headline = _xml(worded(failures[0]).partition("\n")[0])
        SubElement(case, tag, type=failures[0].code, message=headline).text = _listed(failures)
    if warnings := [finding for finding in findings if finding.level == "warning" and not strict]:
        SubElement(case, "system-out").text = _listed(warnings)
    return case


def _listed(findings: list[Finding]) -> str:
    return _xml("\n".join(f"{finding.level} [{finding.code}] {worded(finding)}" for finding in findings))


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", plain(text))  # XML has no way to write these two


def _escaped(text: str, also: str = "") -> str:
    special = "%\n" + also
    return "".join(
        f"%{ord(character):02X}" if character in special else character for character in plain(text)
    )
