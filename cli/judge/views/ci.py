"""The results of `judge check` as CI systems read them."""

import os
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from judge.output import plain
from judge.views.check import worded
from judged.check.model import JUDGE_FAILED, PackageReport
from judged.packages.model import Finding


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
