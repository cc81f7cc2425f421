"""From a source to a program that the sandbox can run.

A language is data (`profile`). `detect` picks one for a source, and `toolchain` finds its tools on the host
or in an image (`images`). `Builder` lays the files out (`layout`), compiles them in the sandbox (`compiler`),
with the toolchain's ready-made files where it has them (`support`), and keeps the result (`cache`).
"""

from judged.languages.builder import Builder, self_test, self_test_source
from judged.languages.commands import shown_flags
from judged.languages.compiler import BuildLimits, CompileError
from judged.languages.detection import detect, language_named
from judged.languages.images import in_image, profiles_for, try_languages
from judged.languages.layout import with_includes
from judged.languages.profile import Language, Profiles, codes, languages, reload_languages
from judged.languages.program import Program
from judged.languages.toolchains import MissingToolchain, Toolchain, toolchain

__all__ = [
    "BuildLimits",
    "Builder",
    "CompileError",
    "Language",
    "MissingToolchain",
    "Profiles",
    "Program",
    "Toolchain",
    "codes",
    "detect",
    "in_image",
    "language_named",
    "languages",
    "profiles_for",
    "reload_languages",
    "self_test",
    "self_test_source",
    "shown_flags",
    "toolchain",
    "try_languages",
    "with_includes",
]
