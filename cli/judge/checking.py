"""The body of `judge check`."""

import os
import sys
from contextlib import closing, nullcontext
from pathlib import Path

from msgspec import Struct

from judge.output import print_json
from judge.views.check import CheckView
from judged.check.checking import check_packages, empty_cache
from judged.check.locating import locate
from judged.check.model import JUDGE_FAILED, PackageReport, Settings
from judged.errors import InputError
from judged.folders import cache_folder
from judged.sandbox import Sandbox


class Request(Struct, frozen=True, kw_only=True):
    paths: list[Path]
    settings: Settings
    no_cache: bool
    junit: Path | None
    json: bool


def check_locally(sandbox: Sandbox, request: Request, packages: dict[Path, Path], watch: bool) -> int:
    """Returns the exit status."""
    with empty_cache() if request.no_cache else nullcontext(cache_folder()) as cache:
        if not watch:
            return _once(sandbox, cache, request, packages)
        from judge.watch import keep_watching

        watched = list({*request.paths, *packages.values()})  # a path may be only a part of its package
        return keep_watching(watched, lambda: _once(sandbox, cache, request, locate(request.paths)))


def _once(sandbox: Sandbox, cache: Path, request: Request, packages: dict[Path, Path]) -> int:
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
        from judge.views.ci import annotations

        # The runner reads both streams, and JSON must have stdout to itself.
        (sys.stderr if request.json else sys.stdout).writelines(annotations(reports))
    if request.junit:
        _write_junit(request.junit, reports, request.settings.strict)
    if any(finding.code == JUDGE_FAILED for report in reports for finding in report.findings):
        return 3
    return 0 if all(report.ok for report in reports) else 1


def _write_junit(path: Path, reports: list[PackageReport], strict: bool) -> None:
    from judge.views.ci import junit

    document = junit(reports, strict)
    try:
        # Left alone when it is the same, or --watch would wake for its own report without end.
        if not (path.is_file() and path.read_bytes() == document):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(document)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
