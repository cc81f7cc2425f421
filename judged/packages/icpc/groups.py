"""The scoring rules of both generations and of DOMjudge, each turned into the model's tree of groups."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from judged.packages.icpc.data import LEGACY_SCORING, MODERN_SCORING, DataGroup, DataTest, Inherited
from judged.packages.icpc.metadata import Metadata, has_output_validator
from judged.packages.model import Group, Test
from judged.packages.programs import Programs
from judged.packages.settings import SettingsFile, to_number
from judged.source import Source

_VERDICT_RULES = {
    "worst_error": "worst_error",
    "no_errors": "worst_error",
    "first_error": "first_error",
    "always_accept": "always_accept",
}
_SCORE_RULES = ("sum", "avg", "min", "max")
_GRADER_FLAGS = {*_VERDICT_RULES, *_SCORE_RULES, "ignore_sample", "accept_if_any_accepted"}


def build_groups(data: DataGroup, metadata: Metadata, programs: Programs) -> Group:
    """The tree of groups. The keys in use choose the rules, and the version only if there are none."""
    legacy = [folder.own for folder in data.folders() if folder.own.values.keys() & LEGACY_SCORING]
    modern = [folder.own for folder in data.folders() if folder.own.values.keys() & MODERN_SCORING]
    if "scoring" not in metadata.traits:
        for settings in modern:
            message = "has scoring keys, which have no effect without `type: scoring` in problem.yaml"
            programs.reader.error("bad-scoring", settings.path, message)
    elif legacy and modern:
        message = f"legacy grader keys cannot be combined with the scoring keys in {modern[0].path}"
        raise programs.reader.refusal(legacy[0].path, message)
    elif "domjudge" in metadata.traits:
        return _domjudge_group(data)
    elif modern or (metadata.modern and not legacy):
        return _aggregated_root(data)
    return _Graded(metadata, programs).group(data)


def scored_as_domjudge(data: DataGroup, scored_by_checker: bool, marked: Callable[[], bool]) -> bool:
    """Whether legacy scoring keys are meant as DOMjudge reads them, with `accept_score` once for a group.

    They are if they use nothing that DOMjudge lacks, and the package is `marked` as made for it, or else
    could not be solved by the format's own rules.
    """
    files = [folder.own for folder in data.folders()]
    keys = {key for file in files for key in file.values}
    flags = {flag for file in files for flag in file.words("grader_flags")}
    if not keys & LEGACY_SCORING or keys & {*MODERN_SCORING, "reject_score"}:
        return False
    if flags - {*_SCORE_RULES, "ignore_sample"} or any(file.text("grading") == "custom" for file in files):
        return False
    fits = {_how_range_fits(folder) for folder in data.folders()}
    if "each test" in fits or not (scored_by_checker or "accept_score" in keys):
        return False
    return "once" in fits or marked()


def _how_range_fits(folder: DataGroup) -> str | None:
    """Whether a group shows its `accept_score` to be meant "once", or for "each test"."""
    own, tests = folder.own, sum(isinstance(child, DataTest) for child in folder.children)
    worth, most = own.number("accept_score"), _range(own, "range")[1]
    if worth and tests < len(folder.children):  # only by the format's rules do subgroups inherit it
        return "each test"
    if worth and tests > 1 and _last(folder.settings.words("grader_flags"), _SCORE_RULES) == "sum":
        return {str(worth): "once", str(worth * tests): "each test"}.get(most or "")
    return None


def _domjudge_group(folder: DataGroup) -> Group:
    """DOMjudge inherits no key, and leaves out samples that have no settings of their own."""
    own, children = folder.own, list[Group | Test]()
    flags = own.words("grader_flags")
    for child in folder.children:
        if isinstance(child, DataTest):
            children.append(replace(child.test, checker_score="any"))
        elif any(child.cases()):
            ignored = child.name == "sample" and ("ignore_sample" in flags or not child.configured)
            children.append(replace(_domjudge_group(child), counts=not ignored))
    is_leaf = all(isinstance(child, Test) for child in children)
    low, high = _range(own, "range")
    group = Group(
        name=folder.name,
        children=tuple(children),
        stop_at_failure=own.text("on_reject") != "continue" and (folder.configured or is_leaf),
        accept_score=str(own.number("accept_score")) if is_leaf and "accept_score" in own else None,
        min_score=low,
        max_score=high,
    )
    return replace(group, score_rule=_last(flags, _SCORE_RULES))


class _Graded:
    """Legacy graders. Their defaults are also the rules of every pass-fail problem."""

    def __init__(self, metadata: Metadata, programs: Programs) -> None:
        self._programs = programs
        self._scored = "scoring" in metadata.traits
        self._custom_score = "score" in metadata.traits
        self._modern = metadata.modern
        self._checked = has_output_validator(programs.reader)
        self._grading = metadata.grading
        self._grader: Source | None = None

    def group(self, folder: DataGroup) -> Group:
        # Early packages keep these keys under `grading` in problem.yaml.
        settings = Inherited((*folder.settings.layers, self._grading))
        flags = settings.words("grader_flags")
        custom = settings.choice("grading", "default", "custom") == "custom"
        stops = settings.choice("on_reject", "break", "continue", "first_error", "grade")
        scores = self._test_scores(settings)
        children: list[Group | Test] = []
        for child in folder.children:
            if isinstance(child, DataTest):
                children.append(replace(child.test, **scores) if scores else child.test)
            elif custom or any(child.cases()):  # a custom grader may count its lines
                ignored = child.name == "sample" and "ignore_sample" in flags and not custom
                counts = not ignored or all(case.test.sample for case in folder.cases())
                children.append(replace(self.group(child), counts=counts))
        low, high = _range(*settings.find("range")) if self._scored else (None, None)
        group = Group(
            name=folder.name,
            children=tuple(children),
            stop_at_failure=stops in ("break", "first_error"),
            min_score=low,
            max_score=high,
        )
        if custom:
            return replace(group, grader=self._custom_grader(settings), grader_args=flags)
        for flag in sorted(set(flags) - _GRADER_FLAGS):
            path = settings.find("grader_flags")[0].path
            self._programs.reader.warn("bad-scoring", path, f"the default grader ignores the flag {flag!r}")
        verdict_rule = _VERDICT_RULES[_last(flags, tuple(_VERDICT_RULES))]
        if verdict_rule == "worst_error" and group.stop_at_failure:
            verdict_rule = "first_error"  # the same, and it stays so when every test is run
        score_rule = _last(flags, _SCORE_RULES)
        accept_if_any = "accept_if_any_accepted" in flags
        return replace(group, verdict_rule=verdict_rule, score_rule=score_rule, accept_if_any=accept_if_any)

    def _test_scores(self, settings: Inherited) -> dict[str, Any]:
        if not self._scored:
            return {}
        (accepting, _), (rejecting, _) = settings.find("accept_score"), settings.find("reject_score")
        # The drafts let any checker score a test. DOMjudge does too, and its packages then state no score.
        free = self._checked and (self._modern or "accept_score" not in accepting)
        return {
            "accept_score": str(accepting.number("accept_score", 1)),
            "reject_score": str(rejecting.number("reject_score")),
            "checker_score": "required" if self._custom_score else "optional" if free else "bounded",
        }

    def _custom_grader(self, settings: Inherited) -> Source:
        if self._grader is None:
            paths = list(self._programs.helpers_in("graders"))
            if len(paths) != 1:
                message = f"`grading: custom` needs one program in graders/, and there are {len(paths)}"
                raise self._programs.reader.refusal(settings.find("grading")[0].path, message)
            self._grader = self._programs.helper(paths[0])
        return self._grader


def _last(flags: tuple[str, ...], modes: tuple[str, ...]) -> str:
    """Of modes that exclude each other, the one given last holds. The first is the default."""
    return next((flag for flag in reversed(flags) if flag in modes), modes[0])


def _range(settings: SettingsFile, key: str) -> tuple[str | None, str | None]:
    words = settings.words(key) or ("-inf", "inf")
    ends = [to_number(word) for word in words]
    finite = [word.lower().lstrip("+-.") not in ("inf", "infinity") for word in words]
    if len(words) != 2 or [end is not None for end in ends] != finite:
        raise settings.wrong(key, "two numbers")
    low, high = (None if end is None else str(end) for end in ends)
    return low, high


def _aggregated_root(data: DataGroup) -> Group:
    """2025-09: the score is that of the secret data."""
    children = []
    earlier: set[str] = set()
    most = None
    only_samples = all(case.test.sample for case in data.cases())
    for folder in data.children:
        if not isinstance(folder, DataGroup) or not any(folder.cases()):
            continue
        if folder.name == "sample":
            tests = [replace(case.test, checker_score="ignored") for case in folder.cases()]
            children.append(Group(name="sample", children=tuple(tests), counts=only_samples))
            earlier.add("sample")
        else:
            stated = _Aggregation(folder)
            children.append(_aggregated(stated, stated.most if stated.has_most else Fraction(100), earlier))
            most = children[-1].max_score
    return Group(name="", children=tuple(children), stop_at_failure=False, max_score=most)


class _Aggregation:
    """What a group's own file says. The drafts have it under `scoring`."""

    def __init__(self, folder: DataGroup) -> None:
        self.folder = folder
        draft = "scoring" in folder.own
        self.settings = folder.own.section("scoring") if draft else folder.own
        most, rule = ("score", "aggregation") if draft else ("max_score", "score_aggregation")
        rules = ("sum", "pass-fail") if folder.name == "secret" else ("pass-fail", "sum")
        self.rule = self.settings.choice(rule, *rules, "min")
        self.has_most = most in self.settings
        self.most = None
        if self.settings.text(most, "unbounded") != "unbounded":
            self.most = self.settings.number(most)
            if self.most < 0:
                raise self.settings.wrong(most, "at least 0")


def _aggregated(stated: _Aggregation, most: Fraction | None, earlier: set[str]) -> Group:
    folder, rule, own = stated.folder, stated.rule, stated.folder.own
    if rule == "pass-fail" and most is None:
        raise own.reader.refusal(own.path, "a pass-fail group needs a max_score")
    requires = _requirements(stated.settings, earlier)
    parts = _parts(folder)
    subgroups = [part for part in parts if isinstance(part, _Aggregation)]
    share = _share(stated, most, [part.most for part in subgroups if part.has_most], len(parts))
    children: list[Group | Test] = []
    for part in parts:
        if isinstance(part, _Aggregation):
            if not part.has_most and share is not None and rule != "pass-fail":
                own.reader.warn("bad-scoring", part.settings.path, f"has no max_score, so it gets {share}")
            children.append(_aggregated(part, part.most if part.has_most else share, earlier))
        elif rule == "pass-fail":
            children.append(part.test)
        elif share is None:
            children.append(replace(part.test, accept_score=None, checker_score="required"))
        else:
            children.append(replace(part.test, accept_score=str(share), checker_score="bounded"))
    if subgroups and folder.name != "secret":
        own.reader.error("bad-scoring", f"data/{folder.name}", "holds groups, which only secret/ may")
    elif subgroups and (loose := next((part for part in parts if isinstance(part, DataTest)), None)):
        message = "is in no group, unlike other secret tests; a group is a folder with a test_group.yaml"
        own.reader.error("bad-scoring", loose.origin.input, message)
    earlier.add(folder.name)
    return Group(
        name=folder.name,
        children=tuple(children),
        stop_at_failure=rule != "sum" and not subgroups,
        score_rule="all_or_nothing" if rule == "pass-fail" else "min" if rule == "min" else "sum",
        max_score=None if most is None else str(most),
        requires=requires,
    )


def _parts(folder: DataGroup) -> list[_Aggregation | DataTest]:
    """A group's subgroups and tests. Folders that are not groups only order its tests."""
    parts: list[_Aggregation | DataTest] = []
    for child in folder.children:
        if isinstance(child, DataTest):
            parts.append(child)
        elif child.own.values.keys() & MODERN_SCORING or (child.configured and folder.name == "secret"):
            if not any(child.cases()):
                message = (
                    "this scored group has no tests with answers; `judge run --write-answers` adds those"
                )
                raise child.own.reader.refusal(f"data/{child.name}", message)
            parts.append(_Aggregation(child))
        else:
            parts += _parts(child)
    return parts


def _share(
    stated: _Aggregation, most: Fraction | None, claimed: list[Fraction | None], parts: int
) -> Fraction | None:
    """The maximum of each part that states none."""
    if most is None or stated.rule == "min":
        return most
    if stated.rule == "pass-fail":
        return Fraction(0)
    left = most - sum(claim or 0 for claim in claimed)
    if left < 0 or (left > 0 and len(claimed) == parts) or None in claimed:
        total = "no bound" if None in claimed else most - left
        message = f"the maximum is {most}, but its groups add up to {total}"
        report = stated.settings.reader.warn if left > 0 else stated.settings.reader.error
        report("bad-scoring", stated.settings.path, message)
    return max(left, Fraction(0)) / max(1, parts - len(claimed))


def _requirements(settings: SettingsFile, earlier: set[str]) -> tuple[str, ...]:
    names = []
    for word in settings.words("require_pass") or settings.words("require-pass"):
        name = next((name for name in (word.strip("/"), f"secret/{word}") if name in earlier), None)
        if name is not None:
            names.append(name)
        elif word != "sample":  # with no samples there is nothing to fail
            raise settings.reader.refusal(settings.path, f"require_pass names {word!r}, not an earlier group")
    return tuple(names)
