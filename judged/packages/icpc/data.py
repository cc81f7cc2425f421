"""The data/ folder of an ICPC package, as it lies on disk and before any rule of scoring."""

import re
from collections.abc import Iterator

from msgspec import Struct

from judged.packages import plain
from judged.packages.icpc.metadata import Metadata, has_output_validator
from judged.packages.model import Test, TestOrigin
from judged.packages.programs import VALID_NAME, Programs
from judged.packages.reader import Reader, join
from judged.packages.settings import MAX_BYTES, SettingsFile, parse_settings, read_settings
from judged.packages.testfiles import TestFiles

LEGACY_SCORING = {"on_reject", "grading", "grader_flags", "accept_score", "reject_score", "range"}
MODERN_SCORING = {"max_score", "score_aggregation", "require_pass", "scoring"}
_LEGACY_KEYS = LEGACY_SCORING | {"input_validator_flags", "output_validator_flags"}
_ARGS = {"args", "input_validator_args", "output_validator_args", "full_feedback"}
_ARGS |= {"input_visualizer_args", "output_visualizer_args"}
_MODERN_KEYS = MODERN_SCORING - {"scoring"} | _ARGS
_ANY_KEY = _LEGACY_KEYS | _MODERN_KEYS | MODERN_SCORING
_CHECKER = r"(check(ers?)?|interactor|output[_-]?(validator|checker)s?)(\.(c|cc|cpp|py|java))?"
# The folder to look in, a name that is nearly right, and where the format looks.
_NEAR_MISSES = (
    ("", r"input[_-]?validators?(\.\w+)?", "input_validators"),
    ("", r"solutions|submission", "submissions"),
    ("", r"submissions\.ya?ml", "submissions/submissions.yaml"),
    ("submissions", r"submissions?\.ya?ml", "submissions/submissions.yaml"),
)
_MOST_NOTE_CHARACTERS = 4000  # each failed test's are stored with the judgement
_GROUP_FILE = re.compile(r"test[_-]?(group|data)s?\.ya?ml", re.IGNORECASE)
_ICPC_TEST_FILE = re.compile(r".*\.(in|ans|out)", re.IGNORECASE)


class Inherited(Struct, frozen=True):
    """Settings files from the nearest outwards. Each key comes from the nearest file that has it."""

    layers: tuple[SettingsFile, ...]

    def below(self, nearer: SettingsFile) -> "Inherited":
        return Inherited((nearer, *self.layers))

    def find(self, *keys: str) -> tuple[SettingsFile, str]:
        for layer in self.layers:
            for key in keys:
                if key in layer.values:
                    return layer, key
        return self.layers[0], keys[0]

    def words(self, *keys: str) -> tuple[str, ...]:
        layer, key = self.find(*keys)
        return layer.words(key)

    def choice(self, key: str, *choices: str) -> str:
        return self.find(key)[0].choice(key, *choices)

    def validator_args(self, validator: str) -> tuple[str, ...]:
        layer, key = self.find("input_validator_args", "input_validator_flags")
        if not isinstance(layer.values.get(key), dict):
            return layer.words(key) + self.words("args")
        named = layer.section(key)
        names = (validator, validator.rpartition(".")[0])
        if "flags" in named:  # the legacy spelling
            own = named.words("flags") if named.text("name", validator) in names else ()
        else:
            own = named.words(names[0]) or named.words(names[1])
        return own + self.words("args")


class DataTest(Struct, frozen=True):
    """A test, where it lies, and the settings that hold for it."""

    test: Test
    origin: TestOrigin
    settings: Inherited


class DataGroup(Struct, frozen=True):
    """A folder of tests below data/. The rules of scoring say whether it counts as a group."""

    name: str  # relative to data/
    children: tuple["DataGroup | DataTest", ...]  # in the order of their names
    settings: Inherited
    configured: bool  # whether it has a settings file of its own

    @property
    def own(self) -> SettingsFile:
        return self.settings.layers[0]

    def folders(self) -> Iterator["DataGroup"]:
        yield self
        for child in self.children:
            if isinstance(child, DataGroup):
                yield from child.folders()

    def cases(self) -> Iterator[DataTest]:
        for child in self.children:
            if isinstance(child, DataTest):
                yield child
            else:
                yield from child.cases()


class _Arguments(Struct, frozen=True):
    submission: tuple[str, ...]
    checker: tuple[str, ...]
    checker_name: str


class DataScanner:
    """Reads the folders below data/, and notes the inputs that are `unanswered`."""

    def __init__(
        self, programs: Programs, files: TestFiles, metadata: Metadata, keep_unanswered: bool
    ) -> None:
        self._reader = programs.reader
        self._programs = programs
        self._files = files
        self._modern = metadata.modern
        self._flags = metadata.settings.words("validator_flags")
        self._needs_answers = "interactive" not in metadata.traits
        self._keep_unanswered = keep_unanswered
        self.unanswered: dict[str, TestOrigin] = {}

    def root(self) -> DataGroup:
        own, configured = self._group_settings("data")
        settings = Inherited((own,))
        present = [name for name in ("sample", "secret") if self._reader.is_folder(f"data/{name}")]
        return DataGroup("", tuple(self.folder(name, settings) for name in present), settings, configured)

    def folder(self, name: str, outer: Inherited) -> DataGroup:
        path = f"data/{name}"
        own, configured = self._group_settings(path)
        settings = outer.below(own)
        files, folders = self._reader.names(path)
        present = {*files, *folders}
        common = self._args(settings)
        children: list[tuple[str, DataGroup | DataTest]] = []
        for file in files:
            stem, _, extension = file.rpartition(".")
            if extension == "in" and self._well_named(path, file):
                if case := self._case(name, stem, present, settings, common):
                    children.append((stem, case))
            elif extension == "ans" and not present & {f"{stem}.in", f"{stem}.interaction"}:
                self._reader.error(
                    "unpaired-file", f"{path}/{file}", f"there is no {stem}.in for this answer"
                )
            elif extension != "in" and extension.lower() == "in":
                self._reader.error("unpaired-file", f"{path}/{file}", f"is not judged; rename it {stem}.in")
        for folder in folders:
            if not folder.endswith(".files") and self._well_named(path, folder):
                children.append((folder, self.folder(f"{name}/{folder}", settings)))
        children.sort(key=lambda child: child[0])
        return DataGroup(name, tuple(child for _, child in children), settings, configured)

    def _well_named(self, folder: str, name: str) -> bool:
        if VALID_NAME.fullmatch(name):
            return True
        message = "is not judged: the format allows only letters, digits and _.- in a name"
        self._reader.error("unpaired-file", f"{folder}/{name}", message)
        return False

    def _case(
        self,
        folder: str,
        stem: str,
        present: set[str],
        settings: Inherited,
        common: _Arguments,
    ) -> DataTest | None:
        name = f"{folder}/{stem}"
        path = f"data/{name}"
        origin = TestOrigin(input=f"{path}.in", answer=f"{path}.ans")
        answered = f"{stem}.ans" in present
        top = name.partition("/")[0]
        judged = top in ("sample", "secret")
        if not answered and self._needs_answers and judged:
            self.unanswered[name] = origin
            if not self._keep_unanswered:
                return None
        own = None
        if f"{stem}.yaml" in present:
            own = read_settings(self._reader, f"{path}.yaml")
            own.allow(_ARGS | {"hint", "description"}, _LEGACY_KEYS)
            settings = settings.below(own)
            common = self._args(settings)
        extra = self._programs.walk(f"{path}.files") if f"{stem}.files" in present else ()
        test = Test(
            name=name,
            # An invalid input may be invalid for its line ends.
            input=self._files.get(origin.input) if judged else self._reader.file(origin.input),
            answer=self._files.get(origin.answer) if answered else None,
            sample=top == "sample",
            args=common.submission,
            checker_args=common.checker,
            checker=common.checker_name,
            files={file: self._files.get(f"{path}.files/{file}") for file in extra},
            description=self._note(own, "description", f"{path}.desc" if f"{stem}.desc" in present else None),
            hint=self._note(own, "hint", f"{path}.hint" if f"{stem}.hint" in present else None),
        )
        return DataTest(test, origin, settings)

    def _note(self, own: SettingsFile | None, key: str, legacy_path: str | None) -> str:
        """A test's description or hint, from its own settings or else from the legacy format's file."""
        if own and key in own:
            path, text = own.path, own.values[key]
        elif legacy_path:
            path, text = legacy_path, self._reader.text(legacy_path)
        else:
            return ""
        if not isinstance(text, str):
            self._reader.warn(
                "bad-metadata", path, f"the {key} is not shown, as it is no text; put it in quotes"
            )
            return ""
        text = "\n".join(text.strip().splitlines())
        if len(text) > _MOST_NOTE_CHARACTERS:
            self._reader.warn("bad-metadata", path, f"the {key} is cut to {_MOST_NOTE_CHARACTERS} characters")
        return text[:_MOST_NOTE_CHARACTERS]

    def _args(self, settings: Inherited) -> _Arguments:
        layer, key = settings.find("output_validator_args", "output_validator_flags")
        name = ""
        if isinstance(layer.values.get(key), dict):  # the legacy form, which can pick one of the validators
            layer, key = layer.section(key), "flags"
            layer.allow(("name", "flags"))
            name = layer.text("name")
        return _Arguments(settings.words("args"), self._flags + layer.words(key), name)

    def _group_settings(self, folder: str) -> tuple[SettingsFile, bool]:
        reader = self._reader
        names = ("test_group.yaml", "testdata.yaml")[:: 1 if self._modern else -1]
        present = [f"{folder}/{name}" for name in names if reader.exists(f"{folder}/{name}")]
        if not present:
            return SettingsFile(reader, f"{folder}/{names[0]}", {}), False
        path = present[0]
        if len(present) > 1:
            raise reader.refusal(folder, "has both test_group.yaml and testdata.yaml; keep one")
        if not path.endswith(names[0]):
            reader.warn("other-version", path, f"this version of the format calls it {names[0]}")
        settings = parse_settings(reader, path, self._programs.read(path, limit=MAX_BYTES))
        if "static_validation_score" in settings:
            raise reader.refusal(path, "static validation (static_validation_score) is not supported")
        settings.allow(_MODERN_KEYS if self._modern else _LEGACY_KEYS, _ANY_KEY)
        return settings, True


def report_strays(reader: Reader) -> None:
    """Warn of files that the format passes over, though their names show that they are meant to be used."""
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
