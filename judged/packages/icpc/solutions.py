"""The jury's solutions in an ICPC package, and what folders, submissions.yaml and source tags ask of them."""

import posixpath
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from fractions import Fraction

from msgspec.structs import replace

from judged.packages.icpc.metadata import Metadata
from judged.packages.model import Expectation, Group, Solution
from judged.packages.programs import Programs
from judged.packages.settings import SettingsFile, read_settings, to_number
from judged.source import Source

# The format has no verdict for memory or output: tools call the one a crash, and the other either.
_VERDICTS = {"AC": ("AC",), "WA": ("WA", "OLE"), "TLE": ("TLE",), "RTE": ("RE", "MLE", "OLE")}
_EVERY_VERDICT = {verdict for verdicts in _VERDICTS.values() for verdict in verdicts}
_PYTHON = ("python3", "python", "py3")
_DOMJUDGE = {
    "correct": ("AC",),
    "accepted": ("AC",),
    "wrong_answer": _VERDICTS["WA"],
    "no_output": ("WA",),
    "timelimit": ("TLE",),
    "time_limit_exceeded": ("TLE",),
    "run_error": _VERDICTS["RTE"],
    "run_time_error": _VERDICTS["RTE"],
    "memory_limit_exceeded": ("MLE",),
    "output_limit": ("OLE",),
    "compiler_error": ("CE",),
}
_MODERN_FOLDERS = {
    "accepted": {"permitted": "AC"},
    "rejected": {"required": "RTE TLE WA"},
    "wrong_answer": {"permitted": "AC WA", "required": "WA"},
    "time_limit_exceeded": {"permitted": "AC TLE", "required": "TLE"},
    "run_time_error": {"permitted": "AC RTE", "required": "RTE"},
    "brute_force": {"permitted": "AC RTE TLE", "required": "RTE TLE"},
}
_STANDARD = ("accepted", "wrong_answer", "time_limit_exceeded", "run_time_error")
_MISSPELLED = {"runtime_error": "run_time_error", "run_time_exception": "run_time_error"}
_RULE_KEYS = ("permitted", "required", "score", "message", "use_for_time_limit")
_PROGRAM_KEYS = ("language", "entrypoint", "authors", "model_solution")
_RESULTS_TAG = re.compile(rb"(@EXPECTED_(?:RESULTS|SCORE)@):[ \t]*([A-Za-z][\w ,\t-]*)")
_SCORE_TAG = re.compile(rb"@EXPECTED_SCORE@:[ \t]*(-?\d{1,40}(?:\.(\d{1,40}))?)")
_MAX_STEPS = 3_000_000  # a step is about the work of trying one choice on one path
_STEPS_PER_CHARACTER = 10  # of compiling a choice
_INNERMOST = re.compile(r"\{([^{}]*)\}")


class _Globs:
    """Matches the patterns of submissions.yaml: `*` within one name, and `{a,b}`.

    It refuses the file if that would take more than a few seconds in all.
    """

    def __init__(self, file: SettingsFile) -> None:
        self._file = file
        self._steps = 0

    def select(self, pattern: str, paths: Collection[str]) -> tuple[str, ...]:
        """The paths that match, or that lie in a folder that does."""
        choices = self._choices(pattern)
        self.spend(len(choices) * len(paths))

        def matches(names: list[str]) -> bool:
            return any(len(parts) <= len(names) and all(map(fnmatchcase, names, parts)) for parts in choices)

        return tuple(path for path in paths if matches(path.split("/")))

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            message = "matching its patterns would take too long; use fewer, or fewer braces"
            raise self._file.reader.refusal(self._file.path, message)

    def _choices(self, pattern: str) -> list[list[str]]:
        if "**" in pattern:
            message = f"{pattern[:80]!r}: the format's patterns have no **"
            raise self._file.reader.refusal(self._file.path, message)
        choices, pending = [], [pattern.strip("/")]
        while pending:
            text = pending.pop()
            if braces := _INNERMOST.search(text):
                parts = braces[1].split(",")
                self.spend(len(parts) * len(text))
                pending += [text[: braces.start()] + one.strip() + text[braces.end() :] for one in parts]
            else:
                self.spend(_STEPS_PER_CHARACTER * (len(text) + 1))
                choices.append(re.sub(r"([\[?])", r"[\1]", text).split("/"))
        return choices


def read_solutions(programs: Programs, root: Group, metadata: Metadata) -> tuple[Solution, ...]:
    """Every solution with its expectations. Those of an output-only problem are answer files."""
    reader = programs.reader
    scored, outputs = "scoring" in metadata.traits, "submit-answer" in metadata.traits
    file = read_settings(reader, "submissions/submissions.yaml")
    sources = dict(_sources(programs, outputs))
    asked: dict[str, list[Expectation]] = {name: [] for name in sources}
    globs = _Globs(file)
    tests = tuple(test.name for test in root.tests())
    groups = tuple(group.name for group in root.groups() if group is not root)
    for pattern in file.values:
        rule = file.section(pattern)
        names = globs.select(pattern, sources)
        if not names and pattern not in _MODERN_FOLDERS:
            reader.warn("unmatched-pattern", file.path, f"{pattern!r} matches no solution{_like(sources)}")
        if pattern in _MODERN_FOLDERS:
            rule.values = _MODERN_FOLDERS[pattern] | rule.values
        expectations = list(_rule(rule, f"submissions.yaml: {pattern}", globs, tests, groups))
        globs.spend(len(names) * len(expectations))
        for name in names:
            asked[name] += expectations
            sources[name] = _configured(sources[name], rule)
    solutions = []
    for name, source in sources.items():
        folder = name.partition("/")[0]
        redefined = folder in _MODERN_FOLDERS and folder in file
        own = [] if redefined else _by_folder(file, folder, metadata, scored)
        if root.verdict_rule == "always_accept":  # the final verdict tells nothing, so some test must
            own = [
                replace(each, final=(), required=each.final)
                if each.final not in ((), ("AC",), ("CE",))
                else each
                for each in own
            ]
        if folder not in _STANDARD:
            own = list(_by_results_tag(source)) or own
        expectations = [*own, *asked[name], *_by_score_tag(source)]
        if not expectations and folder not in file:
            usual = ", ".join(_STANDARD)
            message = f"nothing says what these solutions should get; use submissions.yaml, or one of {usual}"
            reader.warn("unknown-folder", f"submissions/{folder}", message)
        correct = any(("AC",) in (e.final, e.permitted) and e.tests is None for e in expectations)
        solution = Solution(
            name=name,
            path=f"submissions/{name}",
            source=source,
            expectations=tuple(expectations),
            accepted=folder == "accepted" and correct,
        )
        solutions.append(solution)
    return tuple(solutions)


def states_scores(programs: Programs) -> bool:
    """Whether a solution names its score in DOMjudge's way."""
    sources = (source for _, source in _sources(programs, outputs=False))
    return any(_SCORE_TAG.search(data) for source in sources for data in source.files.values())


def _sources(programs: Programs, outputs: bool) -> Iterator[tuple[str, Source]]:
    reader = programs.reader
    loose, folders = programs.names("submissions")
    for name in loose:
        if programs.is_program(f"submissions/{name}"):
            reader.warn(
                "ignored-file", f"submissions/{name}", "is not run: move it to a folder such as accepted/"
            )
    for folder in sorted(folders, key=lambda folder: folder != "accepted"):
        files, subfolders = programs.names(f"submissions/{folder}")
        for name in (f"{folder}/{entry}" for entry in sorted(files + subfolders)):
            if not outputs and not programs.is_program(f"submissions/{name}"):
                reader.warn("ignored-file", f"submissions/{name}", "is not run: it is in no known language")
            elif source := programs.optional(f"submissions/{name}", name):
                yield name, source


def _configured(source: Source, rule: SettingsFile) -> Source:
    if "language" in rule:
        language = rule.text("language").lower()
        # Left open, the jury's Python goes to PyPy where that is installed.
        by_name = language in _PYTHON and all(name.endswith(".py") for name in source.files)
        source = replace(source, language=None if by_name else language)
    return replace(source, entry=rule.text("entrypoint")) if "entrypoint" in rule else source


def _by_folder(file: SettingsFile, given: str, metadata: Metadata, scored: bool) -> list[Expectation]:
    folder, origin = _MISSPELLED.get(given, given), f"{given}/"
    # The drafts' tools stop at an early failure, so their packages promise nothing of later tests.
    modern = metadata.modern and not (metadata.draft and folder in _STANDARD)
    if folder != given:
        file.reader.warn("unknown-folder", f"submissions/{given}", f"is taken to mean {folder}")
    if folder == "partially_accepted":
        accepted = not modern and "domjudge" not in metadata.traits
        return [
            Expectation(
                origin=origin, final=("AC",) if accepted else (), best_score=False if scored else None
            )
        ]
    if folder in _MODERN_FOLDERS and (modern or folder not in _STANDARD):
        expectation = _expectation(SettingsFile(file.reader, file.path, _MODERN_FOLDERS[folder]), origin)
        return [expectation if modern else replace(expectation, bounds=None)]
    if folder not in _DOMJUDGE:
        return []
    # Legacy packages were verified by the final verdict alone.
    return [
        Expectation(
            origin=origin,
            final=_DOMJUDGE[folder],
            best_score=True if scored and folder == "accepted" else None,
            bounds="lower" if folder == "accepted" else "upper" if folder == "time_limit_exceeded" else None,
        )
    ]


def _by_results_tag(source: Source) -> Iterator[Expectation]:
    if tag := next(filter(None, map(_RESULTS_TAG.search, source.files.values())), None):
        words = [word.strip().lower().replace("-", "_") for word in tag[2].decode().split(",")]
        if all(word in _DOMJUDGE for word in words):
            final = tuple(dict.fromkeys(verdict for word in words for verdict in _DOMJUDGE[word]))
            yield Expectation(origin=tag[1].decode(), final=final)


def _by_score_tag(source: Source) -> Iterator[Expectation]:
    if tag := next(filter(None, map(_SCORE_TAG.search, source.files.values())), None):
        score = Fraction(tag[1].decode())
        rounding = Fraction(1, 2 * 10 ** len(tag[2])) if tag[2] else 0
        yield Expectation(origin="@EXPECTED_SCORE@", score=(str(score - rounding), str(score + rounding)))


def _rule(
    rule: SettingsFile, origin: str, globs: _Globs, all_tests: tuple[str, ...], all_groups: tuple[str, ...]
) -> Iterator[Expectation]:
    if rule.values.keys() & _RULE_KEYS:
        yield _expectation(rule, origin)
    nested = [key for key, value in rule.values.items() if isinstance(value, dict) and key != "authors"]
    rule.allow({*_RULE_KEYS, *_PROGRAM_KEYS, *nested})
    for pattern in nested:
        inner = rule.section(pattern)
        inner.allow(_RULE_KEYS)
        expectation = _expectation(inner, f"{origin}: {pattern}")
        tests = globs.select(pattern, all_tests)
        if not tests:
            rule.reader.warn("unmatched-pattern", rule.path, f"{pattern!r} matches no test{_like(all_tests)}")
            continue
        yield replace(expectation, tests=tests, score=None)
        if expectation.score:
            matched = dict.fromkeys(globs.select(pattern, all_groups))
            groups = [name for name in matched if posixpath.dirname(name) not in matched]
            if not groups:
                rule.reader.error(
                    "unmatched-pattern", rule.path, f"{pattern!r} has a score but is not a group"
                )
            for group in groups:
                yield Expectation(origin=expectation.origin, group=group, score=expectation.score)


def _like(names: Collection[str]) -> str:
    return f"; they are named like {max(names)}" if names else ""


def _expectation(rule: SettingsFile, origin: str) -> Expectation:
    use = rule.choice("use_for_time_limit", "true", "false", "lower", "upper")
    permitted, required = _verdicts(rule, "permitted"), _verdicts(rule, "required")
    if set(permitted) == _EVERY_VERDICT:  # it asks nothing, so no test need be run for it
        permitted = ()
    if use == "lower":
        permitted = permitted or ("AC", "WA", "OLE", "RE", "MLE")
    if use == "upper":
        required = required or ("TLE",)
    upper = use == "upper" or (use == "true" and required == ("TLE",))
    lower = use == "lower" or (use == "true" and bool(permitted) and "TLE" not in permitted)
    scores = [to_number(word) for word in rule.words("score")]
    if len(scores) > 2 or None in scores:
        raise rule.wrong("score", "a number or a list of two")
    return Expectation(
        origin=origin,
        permitted=permitted,
        required=required,
        message=rule.text("message"),
        score=(str(scores[0]), str(scores[-1])) if scores else None,
        bounds="upper" if upper else "lower" if lower else None,
    )


def _verdicts(rule: SettingsFile, key: str) -> tuple[str, ...]:
    words = [word.upper().rstrip(",") for word in rule.words(key)]
    if not _VERDICTS.keys() >= set(words):
        raise rule.wrong(key, "a list of AC, WA, TLE and RTE")
    return tuple(dict.fromkeys(verdict for word in words for verdict in _VERDICTS[word]))
