"""The one YAML reader. Every scalar stays text, and the caller asks for it by type.

That keeps numbers exact, and avoids YAML's guesses: that `no` is false, that 5:00:00 is 18000, that the
password 007 is 7, or that `1e-6` is not a number. Values are built from the parser's events, because
PyYAML's own loaders bound neither nesting nor aliases, and say nothing of a key that is given twice.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from judged.errors import InputError

MAX_DEPTH = 32
_LEAST_ROOM = 4 << 20  # characters that aliases may expand a small file to
_NULLS = ("", "~", "null", "Null", "NULL")
_NOT_SPACES = {"\t": "tabs", "\xa0": "no-break spaces"}  # no editor shows them
_SURROGATE_PAIR = re.compile(rb"(?i)(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}")


class Record(dict[str, Any]):
    """A mapping or a table's row, and the line of its file on which it starts."""

    def __init__(self, items: Iterable[tuple[str, Any]] = (), line: int = 0) -> None:
        super().__init__(items)
        self.line = line


class YamlError(InputError):
    """Reads "broken YAML on line 3, ...: cause". The caller adds the file's name."""


def parse_yaml(
    data: bytes | str, *, keep_nulls: bool = False, repeated: Callable[[str], None] | None = None
) -> Any:
    """The one document of a YAML or JSON file, as text, lists and `Record`s. None if there is none.

    `<<:` merges are honoured. A key with no value is left out, unless `keep_nulls` is set. A key that is
    given two different values is an error; with `repeated`, that is told of it and the later value counts.
    """
    if not data:
        return None
    import yaml  # slow to import, and many commands meet no YAML

    raw = data.encode(errors="replace") if isinstance(data, str) else data
    if raw.lstrip().startswith((b"{", b"[")):  # of JSON, YAML lacks only the escape of an emoji as two halves
        raw = _SURROGATE_PAIR.sub(lambda pair: json.loads(b'"%s"' % pair[0]).encode(), raw)
    events = yaml.parse(raw, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    builder = _Builder(events, max(_LEAST_ROOM, 8 * len(raw)), keep_nulls, repeated)
    try:
        documents = [document for document in builder.items(0) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise _broken(raw, line, f"{error.problem}{_unseen(raw)}") from None
    except yaml.YAMLError:
        raise YamlError("broken YAML: it is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:
        raise _broken(raw, builder.line, str(error)) from None
    if len(documents) > 1:
        raise YamlError("broken YAML: it holds several documents, separated by `---`; expected one")
    return documents[0] if documents else None


def _broken(raw: bytes, line: int, cause: str) -> YamlError:
    # Quoted with escapes, since the usual cause is a tab that no editor shows.
    shown = b"".join(raw.split(b"\n")[line : line + 1]).decode(errors="replace")[:60]
    return YamlError(f"broken YAML on line {line + 1}, {shown.rstrip()!r}: {cause}")


def _unseen(raw: bytes) -> str:
    names = " and ".join(name for char, name in _NOT_SPACES.items() if char.encode() in raw)
    return f"; the file has {names}, which YAML does not take for spaces" if names else ""


class _Builder:
    """Turns the parser's events into values. Raises ValueError about the event at `line`."""

    def __init__(
        self, events: Iterator[Any], room: int, keep_nulls: bool, repeated: Callable[[str], None] | None
    ) -> None:
        self.line = 0
        self._events = events
        self._room = room  # in characters of the text with its aliases written out
        self._keep_nulls = keep_nulls
        self._repeated = repeated
        self._anchors: dict[str, tuple[object, int, int]] = {}  # the value, its length and its height
        self._deepest = 0

    def items(self, depth: int) -> Iterator[object]:
        """The values up to the end of the present collection."""
        for event in self._events:
            kind = type(event).__name__
            if kind in ("MappingEndEvent", "SequenceEndEvent"):
                return
            if not kind.startswith(("Stream", "Document")):
                self.line = event.start_mark.line
                yield self._alias(event.anchor, depth) if kind == "AliasEvent" else self._value(event, depth)

    def _alias(self, anchor: str, depth: int) -> object:
        if anchor not in self._anchors:
            raise ValueError(f"the alias {anchor[:40]!r} names no finished anchor")
        value, length, height = self._anchors[anchor]
        self._room -= length
        self._deepest = max(self._deepest, depth + height)
        if self._room < 0 or self._deepest > MAX_DEPTH:
            raise ValueError("its aliases expand too far; write the values out")
        return value

    def _value(self, event: Any, depth: int) -> object:
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
        kind, room, deepest = type(event).__name__, self._room, self._deepest
        self._room -= 1
        self._deepest = depth
        value: object
        if kind == "ScalarEvent":
            self._room -= len(event.value)
            value = None if not event.style and event.value in _NULLS else event.value
        elif kind == "SequenceStartEvent":
            value = list(self.items(depth + 1))
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, room - self._room, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _mapping(self, depth: int) -> Record:
        record = Record(line=self.line + 1)
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        items = self.items(depth)
        for key in items:
            if not isinstance(key, str | None):
                raise ValueError("a key is not text")
            key, line, value = key or "", self.line, next(items)
            if key == "<<":
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise ValueError("<< takes mappings")
                    merged |= {name: item for name, item in other.items() if name not in merged}
                continue
            if own.get(key) is not None and own[key] != value:
                if not self._repeated:
                    self.line = line
                    raise ValueError(f"the key {key[:40]!r} is given twice")
                self._repeated(key)
            own[key] = value
        record.update(item for item in (merged | own).items() if self._keep_nulls or item[1] is not None)
        return record
