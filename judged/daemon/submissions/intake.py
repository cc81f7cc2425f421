"""Accepting a submission."""

import hashlib
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from judged.daemon.core import Daemon
from judged.daemon.problems import showing
from judged.daemon.refusal import conflict, forbidden, too_large
from judged.daemon.submissions import views
from judged.daemon.submissions.filters import OUTPUT
from judged.daemon.submissions.views import Status
from judged.errors import InputError
from judged.judging.options import Options
from judged.judging.selection import language_for, select_tests
from judged.log import log, log_sparingly
from judged.packages.model import Problem
from judged.source import Source
from judged.store import submissions
from judged.store.accounts import Account
from judged.store.database import Connection
from judged.store.submissions import Entry, Mode, Submission, Work

MAX_INPUT_BYTES = 1 << 20
MAX_KEY_LENGTH = 200
_Name = Annotated[str, Meta(min_length=1, max_length=200)]


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    problem_id: _Name
    language: _Name | None = None  # None: the file names tell
    source: str | None = None
    files: Annotated[dict[_Name, bytes], Meta(max_length=1000)] | None = None
    entry: _Name | None = None
    mode: Mode = "submit"
    input: str | None = None
    contest_id: _Name | None = None
    jury: bool = False  # judge it as one of the package's own solutions


class Receipt(Struct, frozen=True):
    submission_id: int
    status: Status


async def submit(daemon: Daemon, account: Account, request: Request, key: str | None = None) -> Receipt:
    """Returns once the submission would survive a power cut."""
    if key is not None and not (0 < len(key) <= MAX_KEY_LENGTH and key.isprintable()):
        raise InputError(f"an idempotency key is 1 to {MAX_KEY_LENGTH} printable characters")
    hashed = hashlib.sha256(msgspec.msgpack.encode(request, order="sorted")).digest() if key else None
    try:
        return await _submit(daemon, account, request, key, hashed)
    except InputError as error:
        # A repeat gets the first answer even when the limits or the contest's clock would now refuse it.
        if repeated := _earlier(daemon.db.reader, account, key, hashed):
            return Receipt(repeated.id, views.status_of(daemon, repeated))
        daemon.meter.add("refused")
        log_sparingly("refused", account.id, user=account.name, problem=request.problem_id, reason=error)
        raise


def _earlier(db: Connection, account: Account, key: str | None, hashed: bytes | None) -> Submission | None:
    found = submissions.with_key(db, account.id, key) if key else None
    if found and found.request != hashed:
        raise conflict(f"this key was already used, for submission {found.id}, with a different request")
    return found


async def _submit(
    daemon: Daemon, account: Account, request: Request, key: str | None, hashed: bytes | None
) -> Receipt:
    if request.jury and not account.has("jury"):
        raise forbidden("only the jury may send a jury solution")
    admitted = await daemon.policy.admit(account, request.problem_id, request.contest_id, request.mode)
    version = await showing.current(daemon, admitted.problem)
    language, work = await _checked(daemon, daemon.catalog.problem(version.id), request, admitted.languages)
    daemon.limits.check_disk()
    entry = Entry(
        account=account.id,
        problem=version.problem,
        version=version.id,
        language=language,
        mode=request.mode,
        lane=admitted.lane,
        owner=admitted.owner,
        contest=admitted.contest,
        team=admitted.team,
        created_ms=admitted.created_ms,
        key=key,
        request=hashed,
    )
    return await _store(daemon, account, entry, work)


async def _store(daemon: Daemon, account: Account, entry: Entry, work: Work) -> Receipt:
    def write(db: Connection) -> Submission | int:
        if repeated := _earlier(db, account, entry.key, entry.request):
            return repeated
        daemon.limits.check_queue(entry.lane)
        daemon.limits.count_submission(account, entry.owner)
        return submissions.add(db, entry, work)

    stored = await daemon.db.write(write)
    if isinstance(stored, Submission):
        return Receipt(stored.id, views.status_of(daemon, stored))
    daemon.meter.add("accepted")
    facts = {"user": account.name, "problem": entry.problem, "language": entry.language, "lane": entry.lane}
    log("accepted", submission=stored, **facts)
    daemon.changed([stored])
    return Receipt(stored, "Queued")


async def _checked(
    daemon: Daemon, problem: Problem, request: Request, allowed: tuple[str, ...] | None
) -> tuple[str, Work]:
    """The language's id and the work, or the reason why no worker could judge it."""
    if (request.source is None) == (request.files is None):
        raise InputError("send either `source` or `files`")
    files = request.files if request.source is None else {"main": request.source.encode()}
    if not files:
        raise InputError("the source is empty")
    if request.source is not None and request.language is None and not problem.output_only:
        raise InputError("say which `language` the source is in")
    source = Source(files, request.language, request.entry)
    given = None if request.input is None else request.input.encode()
    if given is not None and request.mode != "run":
        raise InputError('`input` goes only with the mode "run"')
    if given and len(given) > MAX_INPUT_BYTES:
        raise too_large(f"the input is over the limit of {MAX_INPUT_BYTES >> 10} KiB")
    if request.mode == "run":
        select_tests(problem, Options(samples_only=True, input=given))
    if problem.output_only:
        return OUTPUT, Work(source)
    size, limit = sum(map(len, files.values())), problem.limits.source_kib
    if size > limit << 10 and not request.jury:
        raise too_large(f"the source has {size:,} bytes, which is over the limit of {limit} KiB")
    language = language_for(problem, source, request.jury)
    if allowed is not None and language.id not in allowed:
        raise InputError(f"{language.name} is not allowed here; use {', '.join(allowed)}")
    await daemon.toolchains.require(language)
    if request.source is not None:
        source = replace(source, files={f"main{language.extensions[0]}": files["main"]})
    return language.id, Work(replace(source, language=language.id), given, request.jury)
