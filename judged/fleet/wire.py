"""What travels between the daemon and a machine of its fleet.

Messages go in batches, on subjects that belong to one machine. NATS may lose a batch when a connection
breaks; then a lease runs out, and the job is queued again.
"""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from importlib.metadata import version
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from judged.judging.results import Case, GroupResult, Judgement
from judged.sandbox import SandboxName
from judged.worker.messages import Chore, Drop, FromMachine, GiveWay, Hash, Job, Tagged

# A machine gets jobs only from a daemon with the same. Problems and results change from release to release.
PROTOCOL = f"1/{version('judge')}"
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")  # one token of a subject
DAEMON_USER = "judge-daemon"
PART_BYTES = 512 << 10  # NATS takes 1 MiB in a message unless it is set up otherwise
MOST_BATCH_BYTES = 20 << 20  # from a machine
MOST_IN_BATCH = 2000
MOST_PIECES = 1000  # in one request for files
FETCHES_AT_ONCE = 8  # by one machine

_FIRST, _LAST = 1, 2  # bits of a part's first byte
_MOST_SCORE = 10**300
_SCORE = re.compile(r"-?\d{1,2000}(/[1-9]\d{0,2000})?", re.ASCII)
_Count = Annotated[int, Meta(ge=0, lt=1 << 62)]
_Word = Annotated[str, Meta(max_length=100)]


def to_machine(name: str) -> str:
    return f"judge.to.{name}"


def files_to_machine(name: str) -> str:
    return f"judge.files.{name}"


def from_machine(name: str) -> str:
    return f"judge.from.{name}"


class Batch(Struct, frozen=True):
    protocol: _Word
    session: _Word  # new each time that `judge worker` starts
    messages: Raw  # decoded only if the protocol is ours


class Stored(Struct, frozen=True, array_like=True):
    """A file of the daemon's store."""

    hash: Hash
    size: _Count


class Shipment(Tagged, frozen=True):
    """A job whose encoded problem travels by hash, since many jobs have the same."""

    job: Job
    problem: Stored


class WhoIsThere(Tagged, frozen=True):
    """The daemon does not know this session, so none of its jobs count. It asks for a Hello."""

    beat_seconds: float
    sandbox: SandboxName  # the kind that the daemon's own workers use


class Dismissed(Tagged, frozen=True):
    reason: str


class Alive(Tagged, frozen=True):
    """A machine's heartbeat, with counts since it started."""

    load: Annotated[float, Meta(ge=0, lt=1e6)] = 0
    cache_hits: _Count = 0
    cache_misses: _Count = 0


class Piece(Struct, frozen=True, array_like=True):
    hash: Hash
    offset: _Count
    length: Annotated[int, Meta(ge=0, le=PART_BYTES)]


class Fetch(Tagged, frozen=True):
    """Asks for at most `PART_BYTES` of files. The reply is the number in eight bytes, then each piece."""

    number: _Count
    pieces: Annotated[tuple[Piece, ...], Meta(max_length=MOST_PIECES)]


Downward = Shipment | GiveWay | Drop | Chore | WhoIsThere | Dismissed
Upward = FromMachine | Alive | Fetch
decode_batch = msgspec.msgpack.Decoder(Batch).decode
decode_downward = msgspec.msgpack.Decoder(list[Downward]).decode
decode_upward = msgspec.msgpack.Decoder(Annotated[list[Upward], Meta(max_length=MOST_IN_BATCH)]).decode


def parts(session: str, messages: list[Tagged]) -> Iterator[bytes]:
    """The messages as batches, each cut into parts that NATS will take."""
    encoded = [Raw(msgspec.msgpack.encode(message)) for message in messages]
    while encoded:
        count, size = 1, len(encoded[0])
        while count < min(len(encoded), MOST_IN_BATCH) and (size := size + len(encoded[count])) < PART_BYTES:
            count += 1
        whole = msgspec.msgpack.encode(Batch(PROTOCOL, session, Raw(msgspec.msgpack.encode(encoded[:count]))))
        del encoded[:count]
        for at in range(0, len(whole), PART_BYTES):
            flags = _FIRST * (at == 0) + _LAST * (at + PART_BYTES >= len(whole))
            yield bytes([flags]) + whole[at : at + PART_BYTES]


class Assembly:
    """Puts the parts from one sender together again."""

    def __init__(self, most_bytes: float = math.inf) -> None:
        self._most_bytes = most_bytes
        self._whole: bytearray | None = None

    def add(self, part: bytes) -> Batch | None:
        """The batch, if this part ends one. Raises ValueError for one that is malformed or too large."""
        whole, self._whole = bytearray() if part[:1] in (b"\1", b"\3") else self._whole, None
        if whole is None or not part:
            raise ValueError("a part of a message is missing")
        whole += memoryview(part)[1:]
        if len(whole) > self._most_bytes:
            raise ValueError("a message is too large")
        if part[0] & _LAST:
            return decode_batch(whole)
        self._whole = whole
        return None


def check_judgement(judgement: Judgement) -> None:
    """Raises ValueError unless the standings and the pages can compute with every number in it."""
    check_cases(judgement.cases)
    scored: list[Judgement | GroupResult] = [judgement, *judgement.groups]
    for part in scored:
        _check_score(part.exact_score)
        if not (abs(part.score or 0) < _MOST_SCORE and abs(part.max_score or 0) < _MOST_SCORE):  # or NaN
            raise ValueError("a score is out of range")
    _check_counts([judgement.runtime_ms, judgement.memory_kb, judgement.cases_passed, judgement.cases_total])


def check_cases(cases: Sequence[Case]) -> None:
    for score in {case.exact_score for case in cases}:
        _check_score(score)
    _check_counts([case.runtime_ms for case in cases] + [case.memory_kb for case in cases])


def _check_counts(counts: list[int]) -> None:
    if counts and not 0 <= min(counts) <= max(counts) < 1 << 53:
        raise ValueError("a number is out of range")


def _check_score(exact: str | None) -> None:
    if exact is not None and not (_SCORE.fullmatch(exact) and abs(Fraction(exact)) < _MOST_SCORE):
        raise ValueError("a score is no fraction, or is out of range")
