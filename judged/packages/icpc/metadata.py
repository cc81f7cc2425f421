"""What problem.yaml and DOMjudge's side files say, in any version of the format."""

import math
import re
from datetime import UTC, datetime
from fractions import Fraction
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from judged.packages.model import ProblemLimits, TimeRule
from judged.packages.reader import Reader
from judged.packages.settings import MAX_MIB, MAX_SECONDS, SettingsFile, read_settings

_LEGACY_VERSIONS = ("legacy", "legacy-icpc")
_MODERN_VERSIONS = ("2025-09", "2025-09-draft", "2023-07", "2023-07-draft", "draft")
_KEYS = {"problem_format_version", "type", "name", "uuid", "source", "license", "rights_owner"}
_KEYS |= {"limits", "keywords", "feedback"}  # the last is the judge's own
_LEGACY_KEYS = {"author", "source_url", "validation", "validator_flags", "grading", "scoring"}
_MODERN_KEYS = {"version", "credits", "embargo_until", "languages", "allow_file_writing", "constants"}
_LEGACY_LIMITS = {"time_multiplier", "time_safety_margin"}
_MODERN_LIMITS = {"time_limit", "time_multipliers", "time_resolution", "validation_passes"}
_LIMITS = {
    "memory": ("memory_mib", "MiB", MAX_MIB),
    "output": ("output_mib", "MiB", MAX_MIB),
    "code": ("source_kib", "KiB", MAX_MIB),
    "compilation_time": ("compile_seconds", "seconds", MAX_SECONDS),
    "compilation_memory": ("compile_memory_mib", "MiB", MAX_MIB),
    "validation_time": ("checker_seconds", "seconds", MAX_SECONDS),
    "validation_memory": ("checker_memory_mib", "MiB", MAX_MIB),
    "validation_output": ("checker_output_mib", "MiB", MAX_MIB),
}
_LICENSES = ("unknown", "public domain", "cc0", "cc by", "cc by-sa", "educational", "permission")
_OWNERS = {"rights_owner", "author", "credits", "source"}
_LONGEST_LIKELY_MS = 100_000
_TYPES = ("pass-fail", "scoring", "interactive", "multi-pass", "submit-answer")
_VALIDATIONS = ("default", "custom", "interactive", "score", "multi-pass")
_CONFLICTS = (
    ("pass-fail", "scoring"),
    ("submit-answer", "interactive"),
    ("submit-answer", "multi-pass"),
    ("default", "custom"),
)


class Metadata(Struct, frozen=True, kw_only=True):
    """What a package says of itself."""

    settings: SettingsFile
    modern: bool  # labelled 2025-09 or one of its drafts
    draft: bool
    traits: frozenset[str]  # the words of `type` and `validation`, and "domjudge" for its way of scoring
    title: str
    limits: ProblemLimits
    time_rule: TimeRule
    grading: SettingsFile
    constants: dict[str, str]  # by "name" and by "name.variant"
    embargo_until: int | None


def read_metadata(reader: Reader, plain: bool) -> Metadata:
    """Read problem.yaml and its side files. A `plain` folder's follows no specification."""
    misspelled = reader.exists("problem.yml") and not reader.exists("problem.yaml")
    settings = read_settings(reader, "problem.yml" if misspelled else "problem.yaml")
    version = settings.text("problem_format_version", "legacy")
    modern = version not in _LEGACY_VERSIONS
    ini = _read_ini(reader)
    traits = _traits(settings, ini)
    if plain:
        _gather_plain_limits(settings)
    else:
        _review(settings, version, modern)
    limits = _limits(settings.section("limits"), ini, traits, plain)
    if modern or "allow_file_writing" in settings:
        writes = settings.choice("allow_file_writing", "false", "true", "no", "yes") in ("true", "yes")
        limits = replace(limits, joint_output=modern, file_writing=writes)
    time_rule = _time_rule(settings.section("limits"), modern, strict=version == "2025-09")
    _review_time_limit(settings, limits.time_ms or 0, time_rule)
    return Metadata(
        settings=settings,
        modern=modern,
        draft=modern and version != "2025-09",
        traits=traits,
        title=_title(settings) or ini.text("name"),
        limits=limits,
        time_rule=time_rule,
        grading=settings.section("scoring" if "scoring" in settings else "grading"),
        constants=_constants(settings.section("constants")),
        embargo_until=_embargo(settings),
    )


def has_output_validator(reader: Reader) -> bool:
    """Whether the package has a folder for one, under either version's name."""
    return reader.exists("output_validator") or reader.exists("output_validators")


def _read_ini(reader: Reader) -> SettingsFile:
    path = "domjudge-problem.ini"
    lines = reader.text(path).splitlines() if reader.exists(path) else []
    pairs = (re.sub(r"\s;[^;'\"]*$", "", line).partition("=") for line in lines)
    values = {key.strip().lower(): value.strip().strip("'\"") for key, _, value in pairs}
    return SettingsFile(reader, path, {key: value for key, value in values.items() if value})


def _traits(settings: SettingsFile, ini: SettingsFile) -> frozenset[str]:
    reader = settings.reader
    traits = set()
    for key, known in (("type", _TYPES), ("validation", _VALIDATIONS)):
        for word in " ".join(settings.words(key)).lower().replace(",", " ").split():
            if word not in known:
                raise reader.refusal(
                    settings.path, f"{key} {word!r} is not supported; use {', '.join(known)}"
                )
            traits.add(word)
    for key, usual, trait in (
        ("special_run", "run", "interactive"),
        ("special_compare", "compare", "custom"),
    ):
        if ini.text(key, usual) != usual:
            if not has_output_validator(reader):
                message = f"{key} names a program on a DOMjudge server; put its source in output_validator/"
                raise reader.refusal(ini.path, message)
            traits.add(trait)
    for one, other in _CONFLICTS:
        if one in traits and other in traits:
            raise reader.refusal(settings.path, f"a problem cannot be both {one} and {other}")
    return frozenset(traits)


def _gather_plain_limits(settings: SettingsFile) -> None:
    """A plain folder's file follows no specification, so its limits are taken however they are spelled."""
    limits = {}
    for key, value in [*settings.values.items(), *settings.section("limits").values.items()]:
        word = re.sub(r"[^a-z]|limit", "", key.lower())
        if word in ("time", "memory", "output"):
            limits["time_limit" if word == "time" else word] = value
        elif key in _LIMITS or key in _LEGACY_LIMITS | _MODERN_LIMITS:
            limits[key] = value
        elif key != "limits" and re.search("time|mem|limit|checker|interact|toleran", key.lower()):
            message = f"{key!r} is not supported; use time_limit (seconds), memory (MiB) or validator_flags"
            raise settings.reader.refusal(settings.path, message)
    settings.values["limits"] = limits


def _review(settings: SettingsFile, version: str, modern: bool) -> None:
    reader, path = settings.reader, settings.path
    if not reader.exists(path):
        reader.warn("missing-metadata", path, "there is no problem.yaml, so the format's defaults apply")
    if version not in _LEGACY_VERSIONS + _MODERN_VERSIONS:
        reader.error("bad-metadata", path, f"unknown format version {version!r}; it is read as 2025-09")
    settings.allow(_KEYS | (_MODERN_KEYS if modern else _LEGACY_KEYS), _MODERN_KEYS | _LEGACY_KEYS)
    own = _MODERN_LIMITS if modern else _LEGACY_LIMITS
    settings.section("limits").allow(own | _LIMITS.keys(), _MODERN_LIMITS | _LEGACY_LIMITS)
    for key in ("name", "uuid") if modern else ():
        if key not in settings:
            reader.error("missing-metadata", path, f"{key} is required")
    if not re.fullmatch(r"[0-9a-fA-F-]{32,36}", str(settings.values.get("uuid", "0" * 32))):
        reader.warn("bad-metadata", path, "uuid is not a UUID")
    license = str(settings.values.get("license", "unknown")).lower()
    if license not in _LICENSES:
        reader.warn("bad-metadata", path, f"license must be one of {', '.join(_LICENSES)}")
    elif license == "public domain" and "rights_owner" in settings:
        reader.warn("bad-metadata", path, "a problem in the public domain has no rights_owner")
    elif license not in _LICENSES[:2] and not settings.values.keys() & _OWNERS:
        reader.warn("missing-metadata", path, "this license needs a rights_owner, an author or a source")


def _review_time_limit(settings: SettingsFile, time_ms: int, rule: TimeRule) -> None:
    reader, stated = settings.reader, f"the time limit is {time_ms / 1000:g} s"
    if time_ms > _LONGEST_LIKELY_MS:
        reader.warn("bad-metadata", settings.path, f"{stated}; give it in seconds, not milliseconds")
    elif rule.strict and time_ms % rule.resolution_ms:
        step = f"limits.time_resolution, which is {rule.resolution_ms / 1000:g} s"
        reader.warn("bad-metadata", settings.path, f"{stated}, but the format wants a multiple of {step}")


def _embargo(settings: SettingsFile) -> int | None:
    if "embargo_until" not in settings:
        return None
    try:
        moment = datetime.fromisoformat(settings.text("embargo_until"))
        return math.ceil(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        raise settings.wrong("embargo_until", "like 2030-01-31 or 2030-01-31T12:00:00Z") from None


def _title(settings: SettingsFile) -> str:
    if not isinstance(settings.values.get("name"), dict):
        return settings.text("name")
    names = settings.section("name")
    return names.text("en" if "en" in names else next(iter(names.values), ""))


def _limits(limits: SettingsFile, ini: SettingsFile, traits: frozenset[str], plain: bool) -> ProblemLimits:
    stated: dict[str, Any] = {"memory_mib": 256} if plain else {}
    for key, (field, unit, most) in _LIMITS.items():
        if value := limits.amount(key, unit, most):
            stated[field] = math.ceil(value)
    if "multi-pass" in traits:
        stated["passes"] = max(2, math.ceil(limits.amount("validation_passes", "passes", 10_000) or 2))
    return ProblemLimits(time_ms=_time_ms(limits, ini), **stated)


def _time_ms(limits: SettingsFile, ini: SettingsFile) -> int | None:
    reader = limits.reader
    text = reader.text(".timelimit").strip() if reader.exists(".timelimit") else ""
    side = SettingsFile(reader, ".timelimit", {"the time limit": text} if text else {})
    places = ((limits, "time_limit"), (side, "the time limit"), (ini, "timelimit"))
    stated = [(at.path, value) for at, key in places if (value := at.amount(key, "seconds", MAX_SECONDS))]
    if not stated:
        return None
    first, seconds = stated[0]
    for path, other in stated:
        if other != seconds:
            message = f"says {float(other):g} s, but {first} says {float(seconds):g} s, which is used"
            reader.error("conflicting-limits", path, message)
    return math.ceil(seconds * 1000)


def _time_rule(limits: SettingsFile, modern: bool, strict: bool) -> TimeRule:
    multipliers = limits.section("time_multipliers")
    multipliers.allow(("ac_to_time_limit", "time_limit_to_tle"))

    def multiplier(key: str, legacy_key: str, default: float) -> float:
        return float(
            multipliers.amount(key, "times", 1000) or limits.amount(legacy_key, "times", 1000) or default
        )

    resolution = limits.amount("time_resolution", "seconds", MAX_SECONDS) or Fraction(1)
    return TimeRule(
        lower_multiplier=multiplier("ac_to_time_limit", "time_multiplier", 2 if modern else 5),
        upper_multiplier=multiplier("time_limit_to_tle", "time_safety_margin", 1.5 if modern else 2),
        resolution_ms=math.ceil(resolution * 1000),
        strict=strict,
    )


def _constants(section: SettingsFile) -> dict[str, str]:
    constants: dict[str, str] = {}
    for name, value in section.values.items():
        if isinstance(value, dict):
            variants = section.section(name)
            if "value" not in variants:
                raise section.wrong(name, "one value, or a mapping with the key `value`")
            constants |= {f"{name}.{variant}": variants.text(variant) for variant in value}
        else:
            constants[f"{name}.value"] = section.text(name)
        constants[name] = constants[f"{name}.value"]
    return constants
