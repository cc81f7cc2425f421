"""Languages in an image: which of them work there, and which image a problem is to be judged in."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from judged.errors import InputError, JudgeError
from judged.languages.builder import Builder, self_test
from judged.languages.profile import Language, Profiles, languages
from judged.languages.toolchains import MissingToolchain, toolchain
from judged.source import unmarked


class LanguageTrial(Struct, frozen=True):
    """How a language that an image has tools for fared in it."""

    language: Language
    version: str
    failure: str | None


def in_image(digest: str, archive: str = "") -> Profiles:
    """Every profile, with its tools taken from this image."""
    return {id: replace(language, image=digest, archive=archive) for id, language in languages().items()}


def try_languages(builder: Builder, digest: str, archive: Path) -> Iterator[LanguageTrial]:
    """Builds and runs each profile's own program in the image, if the image has its tools."""
    for language in in_image(digest, str(archive)).values():
        try:
            version = toolchain(language, builder.sandbox).version
        except MissingToolchain:
            continue
        try:
            self_test(language, builder)
        except JudgeError as error:
            yield LanguageTrial(language, version, str(error))
        else:
            yield LanguageTrial(language, version, None)


def profiles_for(problem: Path, image: str | None = None) -> Profiles:
    """The profiles for judging a problem on this machine; none if the host's own compilers are to be used.

    The image is the one given, or else the one in the nearest contest.yaml at or above the problem.
    """
    where = ""
    if image is None and (path := _contest_file(problem)):
        image, where = _image_in(path), f"{path}: "
    if not image or image == "none":
        return {}
    from judged.images.store import archive_of, local_images, pick

    try:
        found = pick(local_images(), image)
    except InputError as error:
        raise InputError(f"{where}{error}. `--image none` takes this machine's compilers instead") from None
    return in_image(found.digest, str(archive_of(found)))


def _contest_file(problem: Path) -> Path | None:
    start = Path(os.path.abspath(problem))
    for folder in (start, *start.parents, *start.resolve().parents):
        for name in ("contest.yaml", "contest.yml"):
            if os.path.isfile(folder / name):
                return folder / name
    return None


def _image_in(path: Path) -> str:
    try:
        text = unmarked(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}, which may name an image: {error.strerror}") from None
    if b"image" not in text.lower():  # which spares loading the YAML reader
        return ""
    from judged.yaml import YamlError, parse_yaml

    try:
        settings = parse_yaml(text)
    except YamlError as error:
        raise InputError(f"{path}: {error}") from None
    named = (
        [settings[key] for key in settings if key.lower() == "image"] if isinstance(settings, dict) else []
    )
    if named and isinstance(named[0], dict | list):
        raise InputError(f"{path}: image must be a single name")
    return str(named[0]).strip() if named else ""
