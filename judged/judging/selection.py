"""What a request comes down to: which tests, in which language."""

from collections.abc import Callable

from msgspec.structs import replace

from judged.errors import InputError
from judged.judging.results import JudgingOptions
from judged.languages import Language, codes, detect
from judged.packages.model import File, Group, Problem, Test
from judged.source import Source

OWN_INPUT = Test(name="input", input=File(path="/dev/null", size=0), sample=True)


def select_tests(problem: Problem, options: JudgingOptions) -> Problem:
    """The problem, cut down to the tests that `options` ask for."""
    if problem.limits.time_ms is None and not problem.output_only:
        raise InputError(f"{problem.slug} has no time limit; state one, or have it inferred first")
    if options.input is not None:
        if problem.output_only:
            raise InputError(f"{problem.slug} is output-only, so there is no program to run on an input")
        root = Group(name="", children=(OWN_INPUT,))
        return replace(problem, root=root, scored=False, checkers=(), interactor=None)
    if options.samples_only:
        samples = tuple(test for test in problem.root.tests() if test.sample)
        if not samples:
            raise InputError(f"{problem.slug} has no sample tests")
        problem = replace(problem, root=Group(name="", children=samples), scored=False)
    elif problem.output_only and not all(test.sample for test in problem.root.tests()):
        problem = replace(problem, root=_without_samples(problem.root))  # their answers are public
    if not problem.checkers and not problem.interactor:
        for test in problem.root.tests():
            if test.answer is None:
                raise InputError(
                    f"test {test.name} has no answer file; `judge run --write-answers` can make it"
                )
    return problem


def _without_samples(group: Group) -> Group:
    kept = [child for child in group.children if not _only_samples(child)]
    return replace(group, children=tuple(_without_samples(c) if isinstance(c, Group) else c for c in kept))


def _only_samples(node: Group | Test) -> bool:
    return node.sample if isinstance(node, Test) else all(test.sample for test in node.tests())


def allows(problem: Problem, language: Language) -> bool:
    """Whether the problem takes submissions in this language."""
    return problem.languages is None or any(code in problem.languages for code in codes(language))


def language_for(
    problem: Problem, source: Source, jury: bool, detect: Callable[[Source, bool], Language] = detect
) -> Language:
    """The source's language. Raises InputError if the source is empty, too large or not allowed."""
    name = source.name or "the source"
    if not any(data.strip() for data in source.files.values()):
        raise InputError(f"{name} is empty")
    language = detect(source, jury)
    if jury:
        return language
    if not allows(problem, language):
        raise InputError(
            f"{problem.slug} does not allow {language.name}; use {', '.join(problem.languages or ())}"
        )
    if sum(map(len, source.files.values())) > problem.limits.source_kib << 10:
        raise InputError(f"{name} is over the problem's source limit of {problem.limits.source_kib} KiB")
    return language
