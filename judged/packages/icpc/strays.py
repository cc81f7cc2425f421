"""Files that the format passes over in silence, though their names show that they are meant to be used."""

import re
from collections.abc import Iterator

from judged.packages import plain
from judged.packages.icpc.metadata import has_output_validator
from judged.packages.reader import Reader, join

_CHECKER = r"(check(ers?)?|interactor|output[_-]?(validator|checker)s?)(\.(c|cc|cpp|py|java))?"
# The folder to look in, a name that is nearly right, and where the format looks.
_NEAR_MISSES = (
    ("", r"input[_-]?validators?(\.\w+)?", "input_validators"),
    ("", r"solutions|submission", "submissions"),
    ("", r"submissions\.ya?ml", "submissions/submissions.yaml"),
    ("submissions", r"submissions?\.ya?ml", "submissions/submissions.yaml"),
)
_GROUP_FILE = re.compile(r"test[_-]?(group|data)s?\.ya?ml", re.IGNORECASE)
_ICPC_TEST_FILE = re.compile(r".*\.(in|ans|out)", re.IGNORECASE)


def report_strays(reader: Reader) -> None:
    for path, message in (*_near_misses(reader), *_in_data(reader)):
        reader.warn("ignored-file", path, message)


def _near_misses(reader: Reader) -> Iterator[tuple[str, str]]:
    missing = [miss for miss in _NEAR_MISSES if not reader.exists(miss[2])]
    if not has_output_validator(reader):
        missing.append(("", _CHECKER, "output_validator"))
    for folder, pattern, proper in missing:
        files, folders = reader.names(folder)
        for name in files + folders:
            if re.fullmatch(pattern, name, re.IGNORECASE):
                yield join(folder, name), f"is not used: the format looks for {proper}"


def _in_data(reader: Reader) -> Iterator[tuple[str, str]]:
    pending = ["data/secret", "data/sample"]
    for folder in pending:
        files, folders = reader.names(folder)
        pending += [f"{folder}/{name}" for name in folders if not name.endswith(".files")]
        others = [name for name in files if not _ICPC_TEST_FILE.fullmatch(name)]
        if plain.has_pairs(others):
            yield folder, "has tests that are not judged: name them like 1.in and 1.ans"
        for name in others:
            if _GROUP_FILE.fullmatch(name) and name not in ("test_group.yaml", "testdata.yaml"):
                yield f"{folder}/{name}", "is not used: the format looks for test_group.yaml or testdata.yaml"
