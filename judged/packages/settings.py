"""A package's settings files, whose values are asked for by type."""

import re
from collections.abc import Collection
from fractions import Fraction
from typing import Any

from judged.errors import InputError
from judged.packages.reader import MIB, Reader
from judged.yaml import YamlError, parse_yaml

MAX_SECONDS, MAX_MIB = 3600, 1 << 20  # the most that a limit may be
MAX_BYTES = MIB
_NUMBER = re.compile(r"[+-]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][+-]?\d{1,2})?|\d{1,40}/[1-9]\d{0,40}")
_HOMES = {  # of the keys that are most often put elsewhere
    **dict.fromkeys(("time_limit", "memory"), "under `limits` in problem.yaml"),
    **dict.fromkeys(("max_score", "output_validator_args"), "in a test_group.yaml below data/"),
}


def to_number(text: object) -> Fraction | None:
    """The exact value of a number or a fraction, or None if the text is neither."""
    return Fraction(text) if isinstance(text, str) and _NUMBER.fullmatch(text.strip()) else None


class SettingsFile:
    """One mapping in a file. A value of the wrong type refuses the package, naming the file and the key."""

    def __init__(self, reader: Reader, path: str, values: dict[str, Any], prefix: str = "") -> None:
        self.reader = reader
        self.path = path
        self.values = values
        self._prefix = prefix

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def wrong(self, key: str, wanted: str) -> InputError:
        given = repr(self.values.get(key))[:60]
        return self.reader.refusal(self.path, f"{self._prefix}{key} must be {wanted}, not {given}")

    def section(self, key: str) -> "SettingsFile":
        values = self.values.get(key, {})
        if not isinstance(values, dict):
            raise self.wrong(key, "a mapping of keys to values")
        return SettingsFile(self.reader, self.path, values, f"{self._prefix}{key}.")

    def text(self, key: str, default: str = "") -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str):
            raise self.wrong(key, "one value")
        return value

    def choice(self, key: str, *choices: str) -> str:
        """One of the choices, or the first if the key is absent."""
        value = self.text(key, choices[0]).lower()
        if value not in choices:
            raise self.wrong(key, " or ".join(choices))
        return value

    def words(self, key: str) -> tuple[str, ...]:
        """A list, or text that is split at spaces."""
        value = self.values.get(key, [])
        words = value.split() if isinstance(value, str) else value
        if not isinstance(words, list) or not all(isinstance(w, str) and "\0" not in w for w in words):
            raise self.wrong(key, "a list of words")
        return tuple(words)

    def number(self, key: str, default: int = 0) -> Fraction:
        value = to_number(self.text(key, str(default)))
        if value is None:
            raise self.wrong(key, "a number")
        return value

    def amount(self, key: str, unit: str, most: int) -> Fraction | None:
        if key not in self:
            return None
        value = to_number(self.values[key])
        if value is None or not 0 < value <= most:
            raise self.wrong(key, f"a number of {unit} above 0 and at most {most}")
        return value

    def allow(self, known: Collection[str], foreign: Collection[str] = ()) -> None:
        """Report keys that belong to another version of the format, or to none."""
        for key in self.values:
            name = f"{self._prefix}{key}"[:80]
            if key in known:
                continue
            if key in foreign:
                self.reader.warn("other-version", self.path, f"{name} is from another version of the format")
            else:
                self.reader.error("unknown-key", self.path, f"unknown key {name!r}{_advice(key, known)}")


def _advice(key: str, known: Collection[str]) -> str:
    if key in _HOMES:
        return f"; it belongs {_HOMES[key]}"
    from difflib import get_close_matches

    return "".join(f"; did you mean {near}?" for near in get_close_matches(key[:80].lower(), known, 1, 0.7))


def read_settings(reader: Reader, path: str) -> SettingsFile:
    """The settings in a file, or none if there is no such file."""
    return parse_settings(reader, path, reader.read(path, MAX_BYTES) if reader.exists(path) else b"")


def parse_settings(reader: Reader, path: str, data: bytes) -> SettingsFile:
    """The settings in the text of a file. Raises a PackageRefusal if it is not a YAML mapping."""

    def repeated(key: str) -> None:
        reader.warn("repeated-key", path, f"{key[:80]!r} is given twice, and only the later one counts")

    try:
        values = parse_yaml(data, repeated=repeated)
    except YamlError as error:
        raise reader.refusal(path, str(error)) from None
    if not isinstance(values, dict | None):
        cause = "broken YAML: expected one mapping, with lines such as `key: value`"
        if "\N{NO-BREAK SPACE}".encode() in data:
            cause += "; the file has no-break spaces, which YAML does not take for spaces"
        raise reader.refusal(path, cause)
    return SettingsFile(reader, path, values or {})
