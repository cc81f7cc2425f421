"""YAML settings files. Every scalar stays text until a key is asked for by type.

That keeps numbers exact, and avoids YAML's guesses: that `no` is false, or that `1e-6` is not a number.
"""

import re
from collections.abc import Collection, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from judged.errors import InputError
from judged.packages.reader import MAX_DEPTH, MIB, Reader

if TYPE_CHECKING:
    import yaml

MAX_SECONDS, MAX_MIB = 3600, 1 << 20  # the most that a limit may be
MAX_BYTES = MIB
_MAX_WEIGHT = 4 * MAX_BYTES
_NUMBER = re.compile(r"[+-]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][+-]?\d{1,2})?|\d{1,40}/[1-9]\d{0,40}")
_NULLS = ("", "~", "null", "Null", "NULL")
_HOMES = {  # of the keys that are most often put elsewhere
    **dict.fromkeys(("time_limit", "memory"), "under `limits` in problem.yaml"),
    **dict.fromkeys(("max_score", "output_validator_args"), "in a test_group.yaml below data/"),
}


def to_number(text: object) -> Fraction | None:
    return Fraction(text) if isinstance(text, str) and _NUMBER.fullmatch(text.strip()) else None


class Settings:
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

    def section(self, key: str) -> "Settings":
        values = self.values.get(key, {})
        if not isinstance(values, dict):
            raise self.wrong(key, "a mapping of keys to values")
        return Settings(self.reader, self.path, values, f"{self._prefix}{key}.")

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


def read_settings(reader: Reader, path: str) -> Settings:
    """The settings in a file, or none if there is no such file."""
    return parse_settings(reader, path, reader.read(path, MAX_BYTES) if reader.exists(path) else b"")


def parse_settings(reader: Reader, path: str, data: bytes) -> Settings:
    if not data:
        return Settings(reader, path, {})
    import yaml

    def broken(cause: str) -> InputError:
        if "\N{NO-BREAK SPACE}".encode() in data:  # the parser stumbles only later, if at all
            cause += "; the file has no-break spaces, which YAML does not take for spaces"
        return reader.refusal(path, f"broken YAML{cause}")

    builder = _Builder(yaml.parse(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    try:
        documents = [document for document in builder.items(0) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        # Quoted with escapes, since the usual cause is a tab that no editor shows.
        shown = "".join(data.decode(errors="replace").split("\n")[line : line + 1])[:60]
        raise broken(f" on line {line + 1}, {shown.rstrip()!r}: {error.problem}") from None
    except yaml.YAMLError:
        raise broken(": it is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise broken(f": {error}") from None
    values = documents[0] if documents else {}
    if len(documents) > 1 or not isinstance(values, dict):
        raise broken(": expected one mapping, with lines such as `key: value`")
    for key in builder.repeated:
        reader.warn("repeated-key", path, f"{key[:80]!r} is given twice, and only the later one counts")
    return Settings(reader, path, values)


class _Builder:
    """Builds values from the parser's events, within bounds that PyYAML's own loaders do not keep."""

    def __init__(self, events: Iterator["yaml.Event"]) -> None:
        self.repeated: list[str] = []  # keys
        self._events = events
        self._anchors: dict[str, tuple[object, int]] = {}
        self._weight = 0  # about the length of the text with its aliases written out

    def items(self, depth: int) -> Iterator[object]:
        """The values up to the end of the present collection."""
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
        for event in self._events:
            kind = type(event).__name__
            if kind in ("MappingEndEvent", "SequenceEndEvent"):
                return
            if not kind.startswith(("Stream", "Document")):
                yield self._value(kind, event, depth)

    def _value(self, kind: str, event: Any, depth: int) -> object:
        before = self._weight
        self._weight += 1
        value: object
        if kind == "AliasEvent":
            if event.anchor not in self._anchors:
                raise ValueError(f"the alias {event.anchor[:40]!r} names no finished anchor")
            value, weight = self._anchors[event.anchor]
            self._weight += weight + 64 * MAX_DEPTH  # so that aliases cannot add much depth either
            if self._weight > _MAX_WEIGHT:
                raise ValueError("its aliases expand too far; write the values out")
            return value
        if kind == "ScalarEvent":
            self._weight += len(event.value)
            value = None if not event.style and event.value in _NULLS else event.value
        elif kind == "SequenceStartEvent":
            value = list(self.items(depth + 1))
        else:
            value = self._mapping(list(self.items(depth + 1)))
        if event.anchor:
            self._anchors[event.anchor] = value, self._weight - before
        return value

    def _mapping(self, items: list[object]) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key, str | None):
                raise ValueError("a key is not text")
            if key == "<<":
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise ValueError("<< takes mappings")
                    merged = other | merged
            elif value is not None and own.setdefault(key or "", value) != value:
                self.repeated.append(key or "")
                own[key or ""] = value
        return merged | own
