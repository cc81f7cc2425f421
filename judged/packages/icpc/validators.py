"""An ICPC package's output validators, input validators, and the cases that test them."""

import posixpath
from collections.abc import Iterable, Iterator
from typing import Literal

from judged.packages.icpc.data import DataGroup, DataScanner, DataTest
from judged.packages.icpc.metadata import Metadata
from judged.packages.model import File, InputValidator, SelfTest, Test
from judged.packages.programs import SCRIPTS, Programs, is_code
from judged.packages.reader import Reader
from judged.packages.testfiles import TestFiles
from judged.source import Source

_SELF_TESTS: dict[str, Literal["invalid_input", "invalid_output", "valid_output"]] = {
    "invalid_input": "invalid_input",
    "invalid_inputs": "invalid_input",
    "bad": "invalid_input",
    "invalid_output": "invalid_output",
    "invalid_outputs": "invalid_output",
    "valid_output": "valid_output",
    "valid_outputs": "valid_output",
}
_NEED_VALIDATOR = {"custom", "interactive", "multi-pass", "score"}


def read_output_validators(programs: Programs, metadata: Metadata) -> tuple[Source, ...]:
    """The checkers or the interactor that are switched on."""
    reader, traits, settings = programs.reader, metadata.traits, metadata.settings
    for folder in ("static_validator", "static_validators"):
        if any(reader.walk(folder)):
            raise reader.refusal(folder, "static validators are not supported")
    new, old = _sole_program(programs, "output_validator"), list(programs.helpers_in("output_validators"))
    needs = traits & _NEED_VALIDATOR
    if new and old:
        raise reader.refusal("", "has programs in both output_validator/ and output_validators/; keep one")
    paths = new or old
    if not paths:
        if needs or (metadata.modern and any(reader.walk("output_validators"))):
            kind = " ".join(sorted(needs)) or "custom"
            raise reader.refusal(settings.path, f"{kind} validation needs a program in output_validator/")
        return ()
    # Legacy packages switch their validator on by name, and some keep one that is off.
    implied = metadata.modern or new or not reader.exists(settings.path)
    if not needs and ("default" in traits or not implied):
        reader.warn("unused-validator", paths[0], "is not used without `validation: custom` in problem.yaml")
        return ()
    if bool(new) != metadata.modern:
        usual = "output_validator/" if metadata.modern else "output_validators/"
        reader.warn(
            "other-version", paths[0].partition("/")[0], f"this version of the format calls it {usual}"
        )
    if len(paths) > 1 and traits & {"interactive", "multi-pass"}:
        raise reader.refusal(
            "output_validators", "an interactive or multi-pass problem has just one validator"
        )
    return tuple(programs.helper(path) for path in paths)


def check_named(reader: Reader, tests: Iterable[Test], checkers: tuple[Source, ...]) -> None:
    """Refuse a package whose tests ask for an output validator that it does not have."""
    for test in tests if checkers else ():
        if test.checker and not any(test.is_checked_by(checker) for checker in checkers):
            message = f"its output_validator_flags name {test.checker!r}, which is no output validator"
            raise reader.refusal(f"data/{test.name}.in", message)


def _sole_program(programs: Programs, folder: str) -> list[str]:
    files, folders = programs.names(folder)
    if len(folders) == 1 and not any(is_code(name) or name in SCRIPTS for name in files):
        return [f"{folder}/{folders[0]}"]  # as in the drafts
    return [folder] if programs.walk(folder) else []


def read_input_validators(programs: Programs, cases: list[DataTest]) -> Iterator[InputValidator]:
    """Each input validator, with its arguments for each test."""
    for folder in ("input_validators", "input_format_validators"):
        scripts = [
            f"{folder}/{name}" for name in programs.names(folder)[0] if name.endswith((".ctd", ".viva"))
        ]
        for path in sorted([*scripts, *programs.helpers_in(folder)]):
            if source := programs.optional(path):
                name = posixpath.basename(path)
                yield InputValidator(
                    name=name,
                    path=path,
                    kind="program" if path not in scripts else "ctd" if path.endswith(".ctd") else "viva",
                    source=source,
                    args={} if path in scripts else _args(name, cases),
                )


def _args(validator: str, cases: list[DataTest]) -> dict[str, tuple[str, ...]]:
    # The tests of one folder share their settings.
    distinct = {id(case.settings): case.settings for case in cases}
    args = {key: settings.validator_args(validator) for key, settings in distinct.items()}
    return {case.test.name: own for case in cases if (own := args[id(case.settings)])}


def read_self_tests(
    reader: Reader, scanner: DataScanner, data: DataGroup
) -> Iterator[tuple[SelfTest, DataTest]]:
    """The cases below data/ that test the validators. Inputs in any other folder are reported."""
    loose, folders = reader.names("data")
    for name in loose:
        if name.endswith(".in"):
            reader.error("unpaired-file", f"data/{name}", "is not judged; move it to data/secret/")
    for folder in folders:
        kind = _SELF_TESTS.get(folder)
        if kind is None:
            unjudged = [] if folder in ("sample", "secret") else reader.names(f"data/{folder}")[0]
            if any(name.endswith(".in") for name in unjudged):
                reader.warn("ignored-file", f"data/{folder}", "is not judged: only sample/ and secret/ are")
            continue
        for case in scanner.folder(folder, data.settings).cases():
            output = f"data/{case.test.name}.out"
            if kind == "invalid_input":
                yield SelfTest(kind=kind, test=case.test), case
            elif case.test.answer and reader.exists(output):
                yield SelfTest(kind=kind, test=case.test, output=reader.file(output)), case
            else:
                reader.error("unpaired-file", case.origin.input, "needs both an .ans and an .out file")


def sample_outputs(reader: Reader, files: TestFiles, samples: list[Test]) -> dict[str, File]:
    """What is shown as each sample's output, where the format says that the checker must accept it."""
    outputs = {}
    for test in samples:
        stem = f"data/{test.name}"
        overridden = reader.exists(f"{stem}.ans.statement") or reader.exists(f"{stem}.interaction")
        if reader.exists(f"{stem}.out"):
            outputs[test.name] = files.get(f"{stem}.out")
        elif test.answer and not overridden:
            outputs[test.name] = test.answer
    return outputs
