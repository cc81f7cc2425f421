"""The data/ folder of an ICPC package, as it lies on disk and before any rule of scoring."""

import re
from collections.abc import Iterator

from msgspec import Struct

from judged.packages.icpc.metadata import Metadata
from judged.packages.model import Origin, Test
from judged.packages.programs import Programs
from judged.packages.settings import MAX_BYTES, SettingsFile, parse_settings, read_settings
from judged.packages.testfiles import TestFiles

LEGACY_SCORING = {"on_reject", "grading", "grader_flags", "accept_score", "reject_score", "range"}
MODERN_SCORING = {"max_score", "score_aggregation", "require_pass", "scoring"}
_LEGACY_KEYS = LEGACY_SCORING | {"input_validator_flags", "output_validator_flags"}
_ARGS = {"args", "input_validator_args", "output_validator_args", "full_feedback"}
_ARGS |= {"input_visualizer_args", "output_visualizer_args"}
_MODERN_KEYS = MODERN_SCORING - {"scoring"} | _ARGS
_ANY_KEY = _LEGACY_KEYS | _MODERN_KEYS | MODERN_SCORING
_VALID_NAME = re.compile(r"\w[\w.+-]*", re.ASCII)


class Inherited(Struct, frozen=True):
    """SettingsFile files from the nearest outwards. Each key comes from the nearest file that has it."""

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


class Case(Struct, frozen=True):
    test: Test
    origin: Origin
    settings: Inherited


class Folder(Struct, frozen=True):
    name: str  # relative to data/
    children: tuple["Folder | Case", ...]  # in the order of their names
    settings: Inherited
    configured: bool  # whether it has a settings file of its own

    @property
    def own(self) -> SettingsFile:
        return self.settings.layers[0]

    def folders(self) -> Iterator["Folder"]:
        yield self
        for child in self.children:
            if isinstance(child, Folder):
                yield from child.folders()

    def cases(self) -> Iterator[Case]:
        for child in self.children:
            if isinstance(child, Case):
                yield child
            else:
                yield from child.cases()


class DataScanner:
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
        self.unanswered: dict[str, Origin] = {}

    def root(self) -> Folder:
        own, configured = self._group_settings("data")
        settings = Inherited((own,))
        present = [name for name in ("sample", "secret") if self._reader.is_folder(f"data/{name}")]
        return Folder("", tuple(self.folder(name, settings) for name in present), settings, configured)

    def folder(self, name: str, outer: Inherited) -> Folder:
        path = f"data/{name}"
        own, configured = self._group_settings(path)
        settings = outer.below(own)
        files, folders = self._reader.names(path)
        present = {*files, *folders}
        common = self._args(settings)
        children: list[tuple[str, Folder | Case]] = []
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
        return Folder(name, tuple(child for _, child in children), settings, configured)

    def _well_named(self, folder: str, name: str) -> bool:
        if _VALID_NAME.fullmatch(name):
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
        common: tuple[tuple[str, ...], tuple[str, ...]],
    ) -> Case | None:
        name = f"{folder}/{stem}"
        path = f"data/{name}"
        origin = Origin(input=f"{path}.in", answer=f"{path}.ans")
        answered = f"{stem}.ans" in present
        top = name.partition("/")[0]
        judged = top in ("sample", "secret")
        if not answered and self._needs_answers and judged:
            self.unanswered[name] = origin
            if not self._keep_unanswered:
                return None
        if f"{stem}.yaml" in present:
            own = read_settings(self._reader, f"{path}.yaml")
            own.allow(_ARGS | {"hint", "description"}, _LEGACY_KEYS)
            settings = settings.below(own)
            common = self._args(settings)
        extra = self._reader.walk(f"{path}.files") if f"{stem}.files" in present else ()
        test = Test(
            name=name,
            # An invalid input may be invalid for its line ends.
            input=self._files.get(origin.input) if judged else self._reader.file(origin.input),
            answer=self._files.get(origin.answer) if answered else None,
            sample=top == "sample",
            args=common[0],
            checker_args=common[1],
            files={file: self._files.get(f"{path}.files/{file}") for file in extra},
        )
        return Case(test, origin, settings)

    def _args(self, settings: Inherited) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The submission's and the checker's."""
        checker_args = settings.words("output_validator_args", "output_validator_flags")
        return settings.words("args"), self._flags + checker_args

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
