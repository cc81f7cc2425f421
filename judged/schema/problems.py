"""Problems and languages."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType


class ProblemSummary(Struct, frozen=True, kw_only=True):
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


class StarterCode(Struct, frozen=True):
    """The source that a solver starts from."""

    file: str  # one of the problem's `files`
    source: str


class ProblemView(ProblemSummary, frozen=True, kw_only=True):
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
    function: bool = False  # a sample's input is a call, and its answer the value to return
    starter_code: dict[str, StarterCode] = {}  # by language id


class WaitingPackage(Struct, frozen=True):
    """A package whose folder is not what is served."""

    path: str
    slug: str | None
    reason: str


class ProblemList(Struct, frozen=True):
    problems: list[ProblemSummary]
    waiting: list[WaitingPackage] | UnsetType = UNSET  # for admins


class ProblemQuery(Struct, frozen=True):
    contest_id: str | None = None


class UploadQuery(Struct, frozen=True):
    time_limit_ms: Annotated[int, Meta(ge=1, le=3_600_000)] | None = None  # where the package states none


class VersionView(Struct, frozen=True):
    version: int
    digest: str
    created_ms: int


class VersionList(Struct, frozen=True):
    versions: list[VersionView]


class DeletedProblem(Struct, frozen=True):
    deleted: str


class LanguageView(Struct, frozen=True):
    id: str
    name: str
    version: str = ""
    extensions: tuple[str, ...] = ()
    build_flags: str = ""
    run_flags: str = ""
    image: str | None = None  # its digest, if the language is judged in one


class LanguageList(Struct, frozen=True):
    languages: list[LanguageView]


class WorkingLanguage(Struct, frozen=True):
    works: str
