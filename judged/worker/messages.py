"""What the dispatcher and a machine's workers say to each other, whichever transport carries it.

    machine                          dispatcher
       Hello  ───────────────────►   its workers and languages; again whenever they change
              ◄───────────────────   Job
       Heartbeat, Built, Tested ─►
              ◄───────────────────   GiveWay or Drop, if need be
       Judged, or another ending ►

Every message about a job bears its id and its fencing token.
"""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from judged.judging.results import Case, Judgement, JudgingOptions
from judged.languages import Language
from judged.packages.model import Package
from judged.sandbox import SandboxName
from judged.source import Source

MOST_WORKERS = 1024  # of one machine
MOST_RESULT_BYTES = 8 << 20  # of one judgement, and of the results that are kept beside it

Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_Count = Annotated[int, Meta(ge=0, lt=1 << 31)]
_Kept = Annotated[bytes, Meta(max_length=MOST_RESULT_BYTES)]
_Line = Annotated[str, Meta(max_length=2000)]


class Tagged(Struct, frozen=True, tag=True, omit_defaults=True):
    """A message, which travels under the name of its class."""


class AboutJob(Tagged, frozen=True):
    id: int
    token: int


class InImages(Struct, frozen=True, omit_defaults=True):
    """The languages that are built and run in an image, whatever the machine has of its own."""

    profiles: dict[str, Language] = {}  # the daemon's, each with its image's digest
    sizes: dict[Hash, int] = {}  # of the images' files, which a machine finds by hash like test files

    def located(self, store: Path) -> dict[str, Language]:
        """The profiles, for a builder on a machine that has the files in `store`."""
        return {id: replace(one, archive=str(store / one.image)) for id, one in self.profiles.items()}


ON_THE_HOST = InImages()


class Job(AboutJob, frozen=True, kw_only=True):
    """All that a worker needs, but for the test files, which it finds by content hash."""

    problem: bytes  # an encoded Problem, which a worker decodes once for many jobs
    source: Source
    options: JudgingOptions
    toolchain: str | None = None  # the fingerprint that the language must have
    images: InImages = ON_THE_HOST
    known: bytes = b""  # the `kept` of an earlier ending


class GiveWay(AboutJob, frozen=True):
    """Asks for the job to stop before its next test."""


class Drop(AboutJob, frozen=True):
    """Ends the job at once, with no reply."""


class Heartbeat(AboutJob, frozen=True):
    pid: _Count = 0


class Built(AboutJob, frozen=True):
    """The tests begin, or go on after a wait."""

    cases_total: _Count
    wall_limit_ms: _Count = 0  # of one test


class Tested(AboutJob, frozen=True):
    first: _Count  # how many cases came before these
    cases: tuple[Case, ...]


class Judged(AboutJob, frozen=True):
    judgement: Judgement
    kept: _Kept = b""  # its results by key, which only workers decode
    ran: _Count = 0  # tests
    reused: _Count = 0


class GaveWay(AboutJob, frozen=True):
    kept: _Kept
    ran: _Count = 0


class Declined(AboutJob, frozen=True):
    """The job's toolchain is not the one that the machine has now."""

    toolchain: _Line | None


class Damaged(AboutJob, frozen=True):
    """These test files are missing, or do not match their hash."""

    hashes: Annotated[tuple[Hash, ...], Meta(max_length=100_000)]


class Lost(AboutJob, frozen=True):
    """The job's worker died, or its machine could not serve it."""

    reason: _Line
    suspect: bool = True  # whether the job may have been the cause


class Installed(Struct, frozen=True):
    """Which languages a machine has."""

    toolchains: Annotated[dict[_Line, _Line], Meta(max_length=1000)]  # fingerprints by language
    missing: Annotated[dict[_Line, _Line], Meta(max_length=1000)] = {}  # for each of the others, why
    versions: Annotated[dict[_Line, _Line], Meta(max_length=1000)] = {}  # by fingerprint


class Hello(Tagged, frozen=True, kw_only=True):
    size: Annotated[int, Meta(ge=0, le=MOST_WORKERS)]  # how many workers the machine keeps
    pids: Annotated[tuple[_Count, ...], Meta(max_length=MOST_WORKERS)]  # of those that are up
    sandbox: _Line  # its level, in words
    backend: SandboxName = "native"
    installed: Installed
    prepared: bool = False  # precompiled headers and the like are made
    speed: Annotated[float, Meta(ge=0, lt=1e9)] = 0  # measured only in a fleet
    trouble: _Line = ""  # why it takes no jobs just now


class Gone(Tagged, frozen=True):
    """The machine has left. A transport says this for one that has fallen silent."""

    reason: _Line
    suspect: bool = True  # whether one of its jobs may have been the cause


class Survey(Tagged, frozen=True):
    strict: bool = False  # fail on a slip in a language's profile


class PrepareLanguage(Tagged, frozen=True):
    language: str


class TryLanguage(Tagged, frozen=True):
    language: str
    images: InImages = ON_THE_HOST


class PrepareProblem(Tagged, frozen=True):
    """Has the problem's test files fetched, and its checker built."""

    problem: bytes  # encoded
    images: InImages = ON_THE_HOST


class InferLimit(Tagged, frozen=True):
    package: Package  # its problem's files are named by hash
    images: InImages = ON_THE_HOST


ChoreTask = Survey | PrepareLanguage | TryLanguage | PrepareProblem | InferLimit


class Chore(Tagged, frozen=True):
    """Work that needs a compiler, but is no submission. It takes no place in the queue."""

    number: int
    task: ChoreTask


class ChoreDone(Tagged, frozen=True):
    number: int
    error: str | None = None
    installed: Installed | None = None
    time_limit_ms: _Count = 0


class Ready(Tagged, frozen=True):
    """A worker process's first message."""

    sandbox: str


class Failed(Tagged, frozen=True):
    """A child process could not do what was asked, or has ended."""

    reason: str


JobEnding = Judged | GaveWay | Declined | Damaged | Lost
JobNews = Heartbeat | Built | Tested | JobEnding
ToMachine = Job | GiveWay | Drop | Chore
FromMachine = Hello | Gone | ChoreDone | JobNews
