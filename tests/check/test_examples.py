"""What the project ships: its example problems, and the manual's table of codes."""

import re

from judged.check.packages import check_packages
from judged.check.report import JUDGE_FAILED, CheckSettings
from judged.folders import cache_folder
from judged.packages.discovery import locate
from tests.judging.making import PROBLEMS

ROOT = PROBLEMS.parent


def test_every_example_problem_passes_with_no_warning(sandbox):
    settings = CheckSettings(strict=True, ignore=("missing-toolchain",))
    reports = list(check_packages(sandbox, cache_folder(), locate([PROBLEMS]), settings))
    expected = {folder.name: () for folder in PROBLEMS.iterdir() if folder.is_dir()}
    assert {report.name: report.findings for report in reports} == expected


def test_the_manual_lists_every_code():
    code = "".join(path.read_text() for path in (ROOT / "judged/check").glob("*.py"))
    used = {JUDGE_FAILED, *re.findall(r'(?:\(\s*|code = |else )"([a-z]+(?:-[a-z]+)+)"', code)}
    folders = (ROOT / "judged" / name for name in ("packages", "generate", "statements"))
    others = "".join(path.read_text() for folder in folders for path in folder.rglob("*.py"))
    makers = r'\.warn\(|\.error\(|Flaw\(|note\(\s*"\w+"[^,]*,|code=|_missing\("\?\?",'
    used |= set(re.findall(rf'(?:{makers})\s*"([a-z0-9-]+)"', others))
    rows = (ROOT / "docs/reference/check.md").read_text().partition("## Finding codes")[2]
    assert used == set(re.findall(r"(?:^\||`,) `([a-z0-9-]+)(?=`)", rows, re.M))
