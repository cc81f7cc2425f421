"""`judge contest create`: reads the folder, uploads it to a draft, tries it out, then opens it."""

import base64
import grp
import pwd
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from judge.client import Client, url
from judge.transfer import zipped
from judged.contest.documents import text
from judged.contest.folder import Listed, package_name, read_folder
from judged.contest.roster import identifier
from judged.errors import InputError
from judged.folders import work_folder
from judged.packages import find, load
from judged.packages.model import Package, Solution


class Finding(Struct, frozen=True):
    level: Literal["ok", "warning", "error"]
    subject: str
    message: str


Report = Callable[[Finding], None]


def create(client: Client, folder: Path, flags: dict[str, Any], trial: bool, report: Report) -> Any:
    """Returns the contest. It is still a draft if the trial found an error."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    folder = folder.resolve()
    found = read_folder(folder, find(folder))
    settings = {key: value for key, value in found.settings.items() if not _overruled(key, flags)} | flags
    id = text(settings, "id") or identifier(folder.name)
    settings = {"name": text(settings, "id") or folder.name} | settings
    with work_folder() as work:
        packages = [_load(listed, work / str(number)) for number, listed in enumerate(found.problems)]
    weighted = "weights" in settings or any(listed.problem.weight != "1" for listed in found.problems)
    if not settings.keys() & {"scoreboard_type", "scoring"} and (
        weighted or any(p.problem.scored for p in packages)
    ):
        settings["scoreboard_type"] = "score"
    problems = msgspec.to_builtins([listed.problem for listed in found.problems])
    contest = client.call("POST", url("contests"), {"id": id, "settings": settings, "problems": problems})

    for listed, package in zip(found.problems, packages, strict=True):
        _upload(client, contest, listed, package, report)
    if any(_others_can_enter(listed.path) for listed in found.problems):
        report(
            Finding("warning", str(folder), "other users of this machine can read it; `chmod 700` stops that")
        )
    failed = False
    tried = [(e.problem.label, e.problem.id, p) for e, p in zip(found.problems, packages, strict=True)]
    trials = chain(_try_solutions(client, id, tried), _try_languages(client, contest["languages"]))
    for finding in trials if trial else ():
        report(finding)
        failed |= finding.level == "error"
    if failed:
        return client.get(url("contests", id))
    times = {key: settings[key] for key in ("start_time", "end_time") if key in settings}
    return client.call("POST", url("contests", id, "open"), times if "start_time" in times else {})


def publish(client: Client, contest: str, path: Path, trial: bool) -> tuple[Any, list[Finding]]:
    """The new version, and what the jury's solutions make of it."""
    name = package_name(path.resolve())
    with zipped(path) as archive:
        served = client.upload(url("contests", contest, "problems", name), archive)
    if not trial:
        return served, []
    with work_folder() as work:
        package = load(path, work)
    return served, list(_try_solutions(client, contest, [(name, name, package)]))


def _overruled(key: str, flags: dict[str, Any]) -> bool:
    """A flag also replaces the file's other way of saying the same."""
    return {"end_time": "duration", "scoring": "scoreboard_type"}.get(key) in flags


def _load(listed: Listed, work: Path) -> Package:
    work.mkdir()
    return load(listed.path, work)


def _upload(client: Client, contest: Any, listed: Listed, package: Package, report: Report) -> None:
    problem = listed.problem
    with zipped(listed.path) as archive:
        path = url("contests", contest["id"], "problems", problem.id, time_limit_ms=listed.time_limit_ms)
        served = client.upload(path, archive)
    limits = f"{served['time_limit_ms'] / 1000:g} s, {served['memory_limit_mib']} MiB"
    report(Finding("ok", f"{problem.label} {served['slug']}", f"uploaded; {limits}"))
    if package.problem.scored and contest["scoring"] == "icpc":
        report(
            Finding("warning", problem.label, "it has scores, but under ICPC rules only a full score counts")
        )


def _others_can_enter(path: Path) -> bool:
    def open_to_others(step: Path) -> bool:
        status = step.stat()
        other, group = (stat.S_IXOTH, stat.S_IXGRP) if step.is_dir() else (stat.S_IROTH, stat.S_IRGRP)
        return bool(
            status.st_mode & other or (status.st_mode & group and _shared(status.st_gid, status.st_uid))
        )

    return all(map(open_to_others, (path.resolve(), *path.resolve().parents)))


def _shared(gid: int, owner: int) -> bool:
    members = []
    with suppress(KeyError):
        members = grp.getgrgid(gid).gr_mem
    return any(
        u.pw_uid not in (0, owner) and (u.pw_gid == gid or u.pw_name in members) for u in pwd.getpwall()
    )


def _try_solutions(
    client: Client, contest: str, problems: list[tuple[str, str, Package]]
) -> Iterator[Finding]:
    """Takes each problem's label, name and package. The daemon's workers judge, as they will the contest."""
    queued = []
    for label, name, package in problems:
        accepted = [solution for solution in package.solutions if solution.accepted]
        if not accepted:
            yield Finding("warning", label, "it has no accepted solution to try")
        for solution in accepted:
            subject = f"{label} {solution.name}"
            try:
                queued.append((subject, solution, _submit(client, contest, name, solution)))
            except InputError as error:
                yield Finding("warning", subject, f"not tried: {error}")
    for subject, solution, id in queued:
        events = client.follow(url("submissions", id, "stream"))
        yield _judged(subject, solution, next(data for name, data in events if name == "verdict"))


def _submit(client: Client, contest: str, problem: str, solution: Solution) -> int:
    source = solution.source
    request = {
        "contest_id": contest,
        "problem_id": problem,
        "files": {name: base64.b64encode(content).decode() for name, content in source.files.items()},
        "language": source.language,
        "entry": source.entry,
        "jury": True,
    }
    return int(client.call("POST", url("submissions"), request)["submission_id"])


def _judged(subject: str, solution: Solution, result: Any) -> Finding:
    if result["verdict"] != "AC":
        where = f" on {result['failed_case']}" if result["failed_case"] else ""
        return Finding(
            "error", subject, f"{result['verdict']}{where}; see `judge show {result['submission_id']}`"
        )
    wants_all = any(expectation.best_score for expectation in solution.expectations)
    if wants_all and result["max_score"] is not None and result["score"] < result["max_score"]:
        return Finding("error", subject, f"it scores only {result['score']:g} of {result['max_score']:g}")
    return Finding("ok", subject, f"AC in {result['runtime_ms']} ms")


def _try_languages(client: Client, allowed: list[str]) -> Iterator[Finding]:
    """A broken language stops the contest only if the contest asks for it by name."""
    for language in allowed or [entry["id"] for entry in client.get(url("languages"))["languages"]]:
        try:
            client.call("POST", url("languages", language, "try"))
            yield Finding("ok", language, "works")
        except InputError as error:
            yield Finding("error" if allowed else "warning", language, str(error))
