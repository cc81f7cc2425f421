"""Plain folders: inputs and answers are told apart, and paired, by their names alone."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from judged.packages.model import Test, TestOrigin
from judged.packages.reader import Reader, join
from judged.packages.testfiles import TestFiles

_INPUTS = ("in", "input", "inputs", "inp")
# Best first: where there are two, the `.out` may be some program's.
_ANSWERS = (
    "ans",
    "answer",
    "answers",
    "expected",
    "exp",
    "a",
    "sol",
    "ok",
    "res",
    "out",
    "output",
    "outputs",
)
_COUNTERPARTS = {"in": "out", "input": "output", "inputs": "outputs", "inp": "out"}
_WORDS = frozenset(_INPUTS + _ANSWERS)
_SUFFIXES_ONLY = ("a", "sol", "ok", "res", "exp")  # too common as parts of other names
_JOINERS = "._- "
_WORD = re.compile(r"expected[_ -]?outputs?|[a-z]+", re.IGNORECASE)
_DATA_FILE = re.compile(r"[^.]*|.*\.(txt|dat|(in|out|ans)?\d[^.]*)", re.IGNORECASE)
_LETTERED = re.compile(r"([io])\.(\d+)", re.IGNORECASE)  # I.1 and O.1, as in old USACO contests
_SAMPLE = re.compile(r"(?<![a-z])(sample|example|dummy)s?(?![a-z])", re.IGNORECASE)
_NOT_TESTS = re.compile(
    r"submissions|generators|attachments|include|(problem_)?statement|\w+_(validator|visualizer)s?"
    r"|node_modules|venv|target|build"
)
_FOREIGN_PROGRAM = re.compile(r"(checker|interactor)\.(c|cc|cpp|py|java|pas)|check\.(cpp|pas)", re.IGNORECASE)
MANIFESTS = ("problem.yaml", "problem.xml", "domjudge-problem.ini")
# The manifests of other judges, whose tests look like a plain folder's, but whose limits and checkers differ.
FOREIGN_MANIFESTS = {"task.yaml": "CMS", "problem.json": "TPS", "init.yml": "DMOJ", "problem.conf": "UOJ"}


class _Named(Struct, frozen=True):
    path: str
    word: str  # what marks it as an input or an answer; "" if nothing does
    name: str  # the test's: the path without those marks


def is_role(folder: str) -> bool:
    """Whether a folder's name says that it holds inputs or answers."""
    return _word(folder) in _WORDS and folder.lower() not in _SUFFIXES_ONLY


def has_pairs(paths: Iterable[str]) -> bool:
    """Whether some input among these files has its answer among them too."""
    inputs, answers = _sorted_out(paths)
    return bool(inputs.keys() & answers.keys())


def refuse_foreign(reader: Reader) -> None:
    """Refuse a task of another judge, unless a problem.yaml beside it says how it is to be judged here."""
    for name, judge in FOREIGN_MANIFESTS.items():
        if reader.exists(name) and not reader.exists("problem.yaml"):
            advice = "convert it to an ICPC package, or add a problem.yaml to judge its tests as plain ones"
            raise reader.refusal(name, f"this is a {judge} task, and that format is not supported; {advice}")


def read_tests(
    reader: Reader, files: TestFiles, checker_args: tuple[str, ...], keep_unanswered: bool
) -> tuple[list[Test], dict[str, TestOrigin], dict[str, TestOrigin]]:
    """The tests, where they came from, and the inputs that lack an answer."""
    inputs, answers = _sorted_out(_candidates(reader, ""))
    for key, found in answers.items():
        for extra in found[1 if key in inputs else 0 :]:
            if extra.path != "a.out":
                fault = f"{found[0].path} is the answer" if key in inputs else "there is no input for it"
                reader.warn("unpaired-file", extra.path, f"is not used: {fault}")
    usual = next((answers[key][0] for key in inputs if key in answers), None)
    tests, origins, unanswered = [], {}, {}
    for key in sorted(inputs, key=_natural):
        given, *others = inputs[key]
        if others:
            raise reader.refusal(given.path, f"{others[0].path} names the same test; rename one of them")
        name = given.name or "input"
        answer = answers[key][0].path if key in answers else None
        origins[name] = TestOrigin(input=given.path, answer=answer or _answer_path(given, usual))
        if answer is None:
            unanswered[name] = origins[name]
        if answer or keep_unanswered:
            test = Test(
                name=name,
                input=files.get(given.path),
                answer=files.get(answer) if answer else None,
                sample=_SAMPLE.search(name) is not None,
                checker_args=checker_args,
            )
            tests.append(test)
    return tests, origins, unanswered


def _candidates(reader: Reader, folder: str) -> Iterator[str]:
    files, folders = reader.names(folder)
    for name in files:
        if folder and name in MANIFESTS:
            raise reader.refusal("", f"holds problems, such as {folder}, and is not one itself; name one")
        if not folder and _FOREIGN_PROGRAM.fullmatch(name):
            advice = "make it an ICPC output validator in output_validator/, or move it away"
            raise reader.refusal(
                name, f"a checker or interactor beside plain tests is not supported; {advice}"
            )
        yield join(folder, name)
    for name in folders:
        if not _NOT_TESTS.fullmatch(name):
            yield from _candidates(reader, join(folder, name))


def _sorted_out(paths: Iterable[str]) -> tuple[dict[str, list[_Named]], dict[str, list[_Named]]]:
    inputs: dict[str, list[_Named]] = {}
    answers: dict[str, list[_Named]] = {}
    unmarked = []
    for path in paths:
        named = _name(path)
        if named is None:
            continue
        if named.word:
            (inputs if named.word in _INPUTS else answers).setdefault(named.name.lower(), []).append(named)
        else:
            unmarked.append(named)
    for key, found in inputs.items():  # in/in03 and out/in03: only the folders tell them apart
        for named in found[:] if len(found) > 1 else ():
            if (word := _folder_mark(named.path.split("/")[:-1])) in _ANSWERS:
                found.remove(named)
                answers.setdefault(key, []).append(_Named(named.path, word, named.name))
    inputs = {key: found for key, found in inputs.items() if found}
    for named in unmarked:
        key = named.name.lower()
        if key not in inputs and (key in answers or named.path.rpartition("/")[2].isdigit()):
            inputs[key] = [named]
    for found in answers.values():
        found.sort(key=lambda named: _ANSWERS.index(named.word))
    return inputs, answers


def _name(path: str) -> _Named | None:
    *folders, file = path.split("/")
    stem, dot, extension = file.rpartition(".")
    word = extension.lower() if dot else ""
    if lettered := _LETTERED.fullmatch(file):
        word, stem = "in" if lettered[1] in "Ii" else "out", lettered[2]
    elif word not in _WORDS:
        if not _DATA_FILE.fullmatch(file):
            return None
        word, stem = _split_mark(stem if word in ("txt", "dat") else file)
    parts = [*(folder for folder in folders if not is_role(folder)), stem]
    return _Named(path, word or _folder_mark(folders), "/".join(filter(None, parts)))


def _folder_mark(folders: list[str]) -> str:
    return next((_word(folder) for folder in reversed(folders) if is_role(folder)), "")


def _split_mark(stem: str) -> tuple[str, str]:
    for match in reversed(list(_WORD.finditer(stem))):
        word = _word(match[0])
        before, after = stem[: match.start()], stem[match.end() :]
        if word in _WORDS and (word not in _SUFFIXES_ONLY or before.endswith(".")):
            rest = before.rstrip(_JOINERS) + after if after[:1] in _JOINERS else before + after
            return word, rest.strip(_JOINERS)
    return "", stem


def _word(text: str) -> str:
    return "expected" if text.lower().startswith("expected") else text.lower()


def _answer_path(given: _Named, usual: _Named | None) -> str:
    """Where an input's answer would go, named like the answers that are there."""
    if not given.word:
        return f"{given.path}.a"
    folder, _, file = given.path.rpartition("/")
    if _LETTERED.fullmatch(file):
        return join(folder, file.replace("I", "O").replace("i", "o"))
    path = _WORD.sub(lambda match: _COUNTERPARTS.get(match[0].lower(), match[0]), given.path)
    if not given.path.lower().endswith(f".{given.word}"):
        return path if _name(path) == _Named(path, _COUNTERPARTS[given.word], given.name) else f"{path}.ans"
    *folders, file = given.path.split("/")
    extension = usual.word if usual and usual.path.lower().endswith(f".{usual.word}") else "ans"
    folders = [_COUNTERPARTS.get(folder.lower(), folder) for folder in folders]
    return "/".join([*folders, f"{file.rpartition('.')[0]}.{extension}"])


def _natural(name: str) -> list[tuple[str, int, str]]:
    """Numbers compare by value, so 2 comes before 10."""
    return [(text, int(digits or -1), digits) for text, digits in re.findall(r"(\D*)(\d*)", name)]
