"""ICPC packages of every version. A plain folder is one whose tests are laid out freely."""

from typing import cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from judged.packages import plain
from judged.packages.icpc import public, validators
from judged.packages.icpc.data import DataScanner, DataTest, report_strays
from judged.packages.icpc.groups import build_groups, scored_as_domjudge
from judged.packages.icpc.metadata import Metadata, has_output_validator, read_metadata
from judged.packages.icpc.solutions import read_solutions, states_scores
from judged.packages.model import (
    Feedback,
    Group,
    Package,
    Problem,
    ProblemLimits,
    Sample,
    SelfTest,
    TestOrigin,
)
from judged.packages.programs import Programs
from judged.packages.reader import Reader
from judged.packages.settings import SettingsFile, read_settings
from judged.packages.testfiles import TestFiles, room_for_answers

_PLAIN_TIME_MS = 2000
_FUNCTION_KEYWORD = "implement-a-function"  # a key of our own would be an error to other judges
_GENERATORS = ("generators/generators.yaml", "generators.yaml")


class _Tests(Struct, frozen=True, kw_only=True):
    root: Group
    metadata: Metadata  # with what the tests' settings add to it
    origins: dict[str, TestOrigin]
    unanswered: dict[str, TestOrigin]
    samples: tuple[Sample, ...]
    cases: list[DataTest] = []  # with the self-tests'
    self_tests: tuple[SelfTest, ...] = ()


def load_icpc(reader: Reader, files: TestFiles, slug: str, keep_unanswered: bool) -> Package:
    """Read an ICPC package or a plain folder, or raise a Refusal."""
    is_plain = _is_plain(reader)
    if is_plain:
        plain.refuse_foreign(reader)
    metadata = read_metadata(reader, is_plain)
    programs = Programs(reader, metadata.constants, is_plain)
    tests = (_plain_tests if is_plain else _icpc_tests)(programs, files, metadata, keep_unanswered)
    metadata = tests.metadata
    checkers = validators.read_output_validators(programs, metadata)
    validators.check_named(reader, tests.root.tests(), checkers)
    interactive, scored = "interactive" in metadata.traits, "scoring" in metadata.traits
    output_only = "submit-answer" in metadata.traits
    solutions = read_solutions(programs, tests.root, metadata)
    statement, title = public.read_statement(programs, files, metadata)
    if statement is None and not is_plain:
        reader.error("missing-statement", "", "there is no statement, such as statement/problem.en.md")
    if not is_plain:
        report_strays(reader)
    limits = _with_room_for_answers(reader, metadata, tests.root, is_plain)
    # Tests laid out the ICPC way, with nothing else of a package, are a plain folder to their owner.
    if limits.time_ms is None and (is_plain or not (solutions or reader.exists(metadata.settings.path))):
        limits = replace(limits, time_ms=_PLAIN_TIME_MS)
    problem = Problem(
        slug=slug,
        title=" ".join((metadata.title or title or slug).split()),
        format="plain" if is_plain else "2025-09" if metadata.modern else "legacy",
        root=tests.root,
        limits=limits,
        scored=scored,
        minimise=scored and metadata.grading.choice("objective", "max", "min") == "min",
        keeps_score="domjudge" in metadata.traits,
        checkers=() if interactive else checkers,
        interactor=checkers[0] if interactive else None,
        output_only=output_only,
        function=_FUNCTION_KEYWORD in str(metadata.settings.values.get("keywords")),
        includes=_includes(programs),
        languages=_languages(metadata),
        language_multipliers=is_plain,
        feedback=_feedback(metadata.settings),
        statement=statement,
        samples=tests.samples,
        attachments=public.read_attachments(reader),
        embargo_until=metadata.embargo_until,
    )
    one_pass = not interactive and limits.passes == 1
    samples = [test for test in tests.root.tests() if test.sample and one_pass]
    return Package(
        path=reader.label,
        folder=reader.folder,
        problem=problem,
        solutions=solutions,
        time_rule=metadata.time_rule,
        input_validators=tuple(validators.read_input_validators(programs, tests.cases)),
        self_tests=tests.self_tests,
        sample_outputs=validators.sample_outputs(reader, files, samples),
        origins=tests.origins | tests.unanswered,
        unanswered=tuple(tests.unanswered),
    )


def _is_plain(reader: Reader) -> bool:
    folders = [folder for folder in ("data/secret", "data/sample") if reader.exists(folder)]
    if not folders:
        return not any(map(reader.exists, _GENERATORS))
    if reader.exists("problem.yaml"):
        return False
    # The folders of a package, but with answers that are named freely.
    names = [name for folder in folders for name in reader.walk(folder)]
    return not any(name.endswith(".ans") for name in names) and plain.has_pairs(names)


def _icpc_tests(programs: Programs, files: TestFiles, metadata: Metadata, keep_unanswered: bool) -> _Tests:
    reader = programs.reader
    scanner = DataScanner(programs, files, metadata, keep_unanswered)
    data = scanner.root()
    cases = list(data.cases())
    names = [*(case.test.name for case in cases), *scanner.unanswered]
    if not any(name.startswith("secret/") for name in names):
        _lack_of_secret_tests(reader, has_samples=bool(names))
    self_tests = list(validators.read_self_tests(reader, scanner, data))
    cases += [case for _, case in self_tests]
    if "scoring" in metadata.traits and scored_as_domjudge(
        data,
        has_output_validator(reader),
        lambda: reader.exists("domjudge-problem.ini") or states_scores(programs),
    ):
        metadata = replace(metadata, traits=metadata.traits | {"domjudge"})
    return _Tests(
        metadata=metadata,
        root=build_groups(data, metadata, programs) if any(data.cases()) else Group(name="", children=()),
        origins={case.test.name: case.origin for case in cases},
        unanswered=scanner.unanswered,
        samples=public.read_samples(reader, files, metadata),
        cases=cases,
        self_tests=tuple(self_test for self_test, _ in self_tests),
    )


def _lack_of_secret_tests(reader: Reader, has_samples: bool) -> None:
    for path in filter(reader.exists, _GENERATORS):
        # On the samples alone, wrong solutions would be accepted.
        if not has_samples or _plans_secret_tests(read_settings(reader, path)):
            what = "secret tests" if has_samples else "tests"
            raise reader.refusal("", f"has {path} but no {what}; generate them first, as with `bt generate`")
    if not has_samples:
        raise reader.refusal("", "has no tests: data/secret/ needs pairs such as 1.in and 1.ans")
    reader.error(
        "no-secret-tests", "data/secret", "there are no secret tests, so only the samples are judged"
    )


def _plans_secret_tests(generators: SettingsFile) -> bool:
    return bool(generators.section("data").section("secret").values.get("data"))


def _plain_tests(programs: Programs, files: TestFiles, metadata: Metadata, keep_unanswered: bool) -> _Tests:
    reader = programs.reader
    flags = metadata.settings.words("validator_flags")
    if "case_sensitive" not in flags and not has_output_validator(reader):
        flags = ("case_sensitive", *flags)
    tests, origins, unanswered = plain.read_tests(reader, files, flags, keep_unanswered)
    if not origins:
        raise reader.refusal("", "has no tests: expected data/secret/, or pairs such as 1.in and 1.out")
    if "scoring" in metadata.traits:
        raise reader.refusal(metadata.settings.path, "a scoring problem needs its tests in data/secret/")
    shown = [test for test in tests if test.sample and "interactive" not in metadata.traits]
    return _Tests(
        metadata=metadata,
        root=Group(name="", children=tuple(tests)),
        origins=origins,
        unanswered=unanswered,
        samples=tuple(Sample(name=test.name, input=test.input, answer=test.answer) for test in shown),
    )


def _with_room_for_answers(reader: Reader, metadata: Metadata, root: Group, is_plain: bool) -> ProblemLimits:
    """The limits, with an unstated output limit raised so that the jury's own answers fit."""
    limits, needed = metadata.limits, room_for_answers(root.tests())
    if "output" in metadata.settings.section("limits") or "interactive" in metadata.traits:
        return limits
    if not is_plain:
        if needed <= 2 * limits.output_mib:
            return limits
        message = f"an answer is over the usual output limit, so {needed} MiB is allowed; state limits.output"
        reader.warn("missing-metadata", metadata.settings.path, message)
    return replace(limits, output_mib=max(limits.output_mib, needed))


def _includes(programs: Programs) -> dict[str, dict[str, bytes]]:
    codes = programs.names("include")[1]
    return {code.lower(): files for code in codes if (files := programs.files(f"include/{code}"))}


def _feedback(settings: SettingsFile) -> Feedback | None:
    chosen = cast(Feedback, settings.choice("feedback", *get_args(Feedback)))
    return chosen if "feedback" in settings else None


def _languages(metadata: Metadata) -> tuple[str, ...] | None:
    codes = tuple(word.rstrip(",").lower() for word in metadata.settings.words("languages"))
    return codes if codes and "all" not in codes else None
