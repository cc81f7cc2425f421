"""Uploads packages to a contest and tries them out, on the workers that will judge the contest itself."""

import grp
import pwd
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from judge.client import Client, url
from judge.files import zipped
from judge.views.contest import finding_line
from judge.views.submission import await_verdict
from judged.errors import InputError
from judged.folders import work_folder
from judged.generate import load_whole
from judged.languages import detect
from judged.packages.model import Package, Solution
from judged.schema.contests import ContestView
from judged.schema.problems import LanguageList, ProblemQuery, ProblemSummary, UploadQuery, WorkingLanguage
from judged.schema.submissions import NewSubmission, Receipt, SubmissionView
from judged.source import Source


class TrialFinding(Struct, frozen=True):
    level: Literal["ok", "warning", "error"]
    subject: str
    message: str


def loaded(path: Path) -> Package:
    """Loads a package here first, so that a broken one is refused before the daemon changes anything."""
    with work_folder() as work:
        return load_whole(path, work)


class Trial:
    """Uploads and tries a contest's packages. It prints each finding as it comes, unless it is `quiet`."""

    def __init__(self, client: Client, contest: ContestView, quiet: bool) -> None:
        self.findings: list[TrialFinding] = []
        self._client = client
        self._contest = contest
        self._quiet = quiet

    @property
    def failed(self) -> bool:
        return any(finding.level == "error" for finding in self.findings)

    def upload(
        self, label: str, name: str, path: Path, package: Package, limit_ms: int | None = None
    ) -> ProblemSummary:
        with zipped(path) as archive:
            address = url("contests", self._contest.id, "problems", name, query=UploadQuery(limit_ms))
            served = self._client.upload(ProblemSummary, address, archive)
        limits = f"{served.time_limit_ms / 1000:g} s, {served.memory_limit_mib} MiB"
        self.note("ok", label if label == served.slug else f"{label} {served.slug}", f"uploaded; {limits}")
        if package.problem.scored and self._contest.scoring == "icpc":
            self.note("warning", label, "it has scores, but under ICPC rules only a full score counts")
        return served

    def upload_and_try(self, name: str, path: Path, package: Package, try_out: bool) -> ProblemSummary:
        served = self.upload(name, name, path, package)
        if try_out:
            self.try_solutions([(name, name, package)])
        return served

    def check_private(self, folder: Path, packages: list[Path]) -> None:
        if any(all(map(_open_to_others, (path, *path.parents))) for path in map(Path.resolve, packages)):
            self.note(
                "warning", str(folder), "other users of this machine can read it; `chmod 700` stops that"
            )

    def try_solutions(self, problems: list[tuple[str, str, Package]]) -> None:
        """Submits every accepted solution. Takes each problem's label, name and package."""
        queued = []
        for label, name, package in problems:
            accepted = [solution for solution in package.solutions if solution.accepted]
            if not accepted:
                self.note("warning", label, "it has no accepted solution to try")
            for solution in accepted:
                subject = f"{label} {solution.name}"
                try:
                    queued.append((subject, solution, self._submit(name, solution)))
                except InputError as error:
                    self.note("warning", subject, f"not tried: {error}")
        for subject, solution, id in queued:
            result = await_verdict(self._client, id)
            fault = _fault(solution, result)
            self.note("error" if fault else "ok", subject, fault or f"AC in {result.runtime_ms} ms")

    def try_languages(self) -> None:
        """Runs each language's self-test. A failure is an error only if the contest names that language."""
        allowed, query = self._contest.languages, ProblemQuery(self._contest.id)
        for language in allowed or [
            one.id for one in self._client.get(LanguageList, url("languages", query=query)).languages
        ]:
            try:
                self._client.call(WorkingLanguage, "POST", url("languages", language, "try", query=query))
                self.note("ok", language, "works")
            except InputError as error:
                self.note("error" if allowed else "warning", language, str(error))

    def _submit(self, problem: str, solution: Solution) -> int:
        source = solution.source
        request = NewSubmission(
            contest_id=self._contest.id,
            problem_id=problem,
            files=source.files,
            language=self._language_of(source),
            entry=source.entry,
            jury=True,
        )
        return self._client.call(Receipt, "POST", url("submissions"), request).submission_id

    def _language_of(self, source: Source) -> str | None:
        """The jury's Python goes to PyPy, unless the contest gives its teams only CPython."""
        allowed = self._contest.languages or ("pypy3",)
        only_cpython = "python3" in allowed and "pypy3" not in allowed
        return (
            "python3"
            if only_cpython and detect(source, jury=True).id in ("pypy3", "python3")
            else source.language
        )

    def note(self, level: Literal["ok", "warning", "error"], subject: str, message: str) -> None:
        self.findings.append(TrialFinding(level, subject, message))
        if not self._quiet:
            print(finding_line(level, subject, message), flush=True)


def _fault(solution: Solution, result: SubmissionView) -> str | None:
    if result.verdict != "AC":
        where = f" on {result.failed_case}" if result.failed_case else ""
        return f"{result.verdict}{where}; see `judge show {result.submission_id}`"
    wants_all = any(expectation.best_score for expectation in solution.expectations)
    if wants_all and result.max_score is not None and (result.score or 0) < result.max_score:
        return f"it scores only {result.score:g} of {result.max_score:g}"
    return None


def _open_to_others(path: Path) -> bool:
    status = path.stat()
    other, group = (stat.S_IXOTH, stat.S_IXGRP) if path.is_dir() else (stat.S_IROTH, stat.S_IRGRP)
    return bool(status.st_mode & other or (status.st_mode & group and _shared(status.st_gid, status.st_uid)))


def _shared(gid: int, owner: int) -> bool:
    members = []
    with suppress(KeyError):
        members = grp.getgrgid(gid).gr_mem
    others = (user for user in pwd.getpwall() if user.pw_uid not in (0, owner))
    return any(user.pw_gid == gid or user.pw_name in members for user in others)
