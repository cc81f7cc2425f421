"""Problems as callers see them."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress

import msgspec
from msgspec import Struct

from judged.daemon.contests import access
from judged.daemon.core import Daemon
from judged.daemon.refusal import Refusal, not_found
from judged.errors import InputError
from judged.judging.selection import language_for
from judged.languages import Language, self_test_source
from judged.packages.model import File, Problem
from judged.source import unmarked
from judged.store import versions
from judged.store.accounts import Account
from judged.store.versions import Version

INLINE_BYTES = 256 << 10  # of a sample file or a statement; the files endpoint has all of it
_LOADING_SECONDS = 20


class Summary(Struct, frozen=True, kw_only=True):
    slug: str
    title: str
    version: int
    time_limit_ms: int
    memory_limit_mib: int


class SampleView(Struct, frozen=True, kw_only=True):
    name: str
    input: str | None
    answer: str | None
    interaction: str | None
    truncated: bool


class StatementView(Struct, frozen=True, kw_only=True):
    format: str
    file: str
    text: str | None  # None for a PDF


class ProblemView(Summary, frozen=True, kw_only=True):
    output_limit_mib: int
    source_limit_kib: int
    scored: bool
    interactive: bool
    output_only: bool
    input_file: str | None
    output_file: str | None
    languages: list[str]
    statement: StatementView | None
    samples: list[SampleView]
    files: list[str]


class Waiting(Struct, frozen=True):
    """A package whose folder is not what is served."""

    path: str
    slug: str | None
    reason: str


async def find(daemon: Daemon, account: Account, slug: str) -> Version:
    """The current version. A problem that is still being loaded is waited for."""
    if daemon.policy.may_read(account, slug):
        return await current(daemon, slug)
    raise not_found(f"problem {slug}")


async def current(daemon: Daemon, slug: str) -> Version:
    """As `find`, for a caller whom the policy has admitted already."""
    for _ in range(_LOADING_SECONDS * 20):
        if version := daemon.db.recall(versions.current, slug):
            return version
        if not daemon.watcher or not daemon.watcher.hurry(slug):
            raise not_found(f"problem {slug}")
        await asyncio.sleep(0.05)
    raise Refusal(503, "loading", f"the judge is still loading problems, and {slug} is not ready yet", 5)


def listing(daemon: Daemon, account: Account) -> list[Summary]:
    return _listed(daemon, lambda slug: daemon.policy.may_read(account, slug))


def for_practice(daemon: Daemon) -> list[Summary]:
    return _listed(daemon, lambda slug: not access.closed_by(daemon.db.reader, slug))


def _listed(daemon: Daemon, shown: Callable[[str], bool]) -> list[Summary]:
    """`shown` is asked only of the problems that a contest holds."""
    db = daemon.db.reader
    with db:  # one snapshot, or a problem could be listed before the contest that hides it is
        held, served = versions.in_contests(db), versions.served(db)
        hidden = {slug for slug in held if not shown(slug)}
    return [summary(version) for version in served if version.problem not in hidden]


def waiting(daemon: Daemon) -> list[Waiting]:
    folders = versions.folders(daemon.db.reader, noted=True).items()
    found = [(path, folder.slug, folder.note or "") for path, folder in folders]
    if watcher := daemon.watcher:
        found += [
            (path, slug, "its time limit is being inferred") for (path, _), slug in watcher.inferring.items()
        ]
        found += [(watcher.root, None, watcher.fault)] if watcher.fault else []
    return [Waiting(bytes(path).decode(errors="replace"), slug, reason) for path, slug, reason in found]


def summary(version: Version) -> Summary:
    return Summary(
        slug=version.problem,
        title=version.title,
        version=version.number,
        time_limit_ms=version.time_limit_ms,
        memory_limit_mib=version.memory_limit_mib,
    )


def public_files(problem: Problem) -> dict[str, File]:
    """All that a contestant may download, by name."""
    files = {f"attachments/{name}": file for name, file in problem.attachments.items()}
    if problem.statement:
        files |= {f"statement/{name}": file for name, file in problem.statement.files.items()}
    for sample in problem.samples:
        parts = {"in": sample.input, "ans": sample.answer, "interaction": sample.interaction}
        stem = sample.name.removeprefix("sample/")
        files |= {f"samples/{stem}.{suffix}": file for suffix, file in parts.items() if file}
    return files


async def describe(daemon: Daemon, version: Version, only: Collection[str] = ()) -> ProblemView:
    problem = daemon.catalog.problem(version.id)

    def text(file: File | None) -> str | None:
        if file is None:
            return None
        with (daemon.data.snapshots / file.path).open("rb") as opened:
            return unmarked(opened.read(INLINE_BYTES)).decode(errors="replace")

    samples = []
    for sample in problem.samples:
        cut = any(
            file and file.size > INLINE_BYTES for file in (sample.input, sample.answer, sample.interaction)
        )
        given, answer, interaction = text(sample.input), text(sample.answer), text(sample.interaction)
        samples.append(
            SampleView(name=sample.name, input=given, answer=answer, interaction=interaction, truncated=cut)
        )
    statement = None
    if written := problem.statement:
        body = None if written.format == "pdf" else text(written.files[written.main])
        statement = StatementView(format=written.format, file=f"statement/{written.main}", text=body)
    return ProblemView(
        **msgspec.structs.asdict(summary(version)),
        output_limit_mib=problem.limits.output_mib,
        source_limit_kib=problem.limits.source_kib,
        scored=problem.scored,
        interactive=problem.interactor is not None,
        output_only=problem.output_only,
        input_file=problem.input_name,
        output_file=problem.output_name,
        languages=[language.id for language in await allowed_languages(daemon, problem, only)],
        statement=statement,
        samples=samples,
        files=sorted(public_files(problem)),
    )


async def allowed_languages(daemon: Daemon, problem: Problem, only: Collection[str] = ()) -> list[Language]:
    """Those that are installed, too. `only` is a contest's list, if it has one."""
    allowed = []
    for language in [] if problem.output_only else await daemon.toolchains.installed():
        with suppress(InputError):
            allowed.append(language_for(problem, self_test_source(language), jury=False))
    return [language for language in allowed if not only or language.id in only]
