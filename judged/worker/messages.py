"""What the daemon and its child processes say to each other."""

from collections.abc import Callable

import msgspec
from msgspec import Struct

from judged.judging.options import Options
from judged.judging.results import CaseDone, Compiled, Judgement
from judged.packages.model import Problem
from judged.source import Source


class Message(Struct, frozen=True, tag=True):
    pass


class Job(Message, frozen=True):
    """All that a worker needs, but for the test files, which it finds by content hash."""

    problem: bytes  # an encoded Problem, which a worker decodes once for many jobs
    source: Source
    options: Options
    toolchain: str | None  # the fingerprint that the language must still have


class Ready(Message, frozen=True):
    sandbox: str


class Heartbeat(Message, frozen=True):
    pass


class Judged(Message, frozen=True):
    judgement: Judgement


class Held(Message, frozen=True):
    reason: str


class Failed(Message, frozen=True):
    reason: str


class Scan(Message, frozen=True):
    root: bytes  # paths travel as bytes, since a folder's name need not be UTF-8


class Found(Message, frozen=True):
    stamps: dict[bytes, str]  # by package


class Snapshot(Message, frozen=True):
    path: bytes
    root: bytes | None = None  # the problems folder, if the package lies there
    slug: str | None = None  # in place of the package's own
    time_limit_ms: int | None = None  # where the package states none
    infer: bool = True  # the time limit, where there is still none


class Taken(Message, frozen=True):
    problem: Problem  # its files are stored and named by hash, unless it still lacks a time limit
    stamp: str  # of the package, just afterwards
    warnings: tuple[str, ...] = ()


class Prepare(Message, frozen=True):
    language: str
    test: bool = False  # run its self-test instead


Request = Job | Scan | Snapshot | Prepare
Reply = Ready | Heartbeat | Compiled | CaseDone | Judged | Held | Failed | Found | Taken
decode_reply: Callable[[bytes], Reply] = msgspec.msgpack.Decoder(Reply).decode
