"""Reads the small files that organisers type or save."""

import codecs
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from bs4.dammit import UnicodeDammit

from judged.errors import InputError

_LARGEST_MIB = 32
_YES = {"true", "yes", "y", "on", "1", "x"}
_NO = {"false", "no", "n", "off", "0"}


class Record(dict[str, Any]):
    """A mapping or a table's row, and the line on which it starts. Empty values are left out."""

    line = 0


class _Loader(yaml.CBaseLoader):
    """Leaves every scalar as text. YAML's guesses turn 5:00:00 into 18000, and the password 007 into 7."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        record = Record()
        record.line = node.start_mark.line + 1
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in record:
                raise yaml.MarkedYAMLError(
                    problem="a repeated or unreadable key", problem_mark=key.start_mark
                )
            scalar = isinstance(value, yaml.ScalarNode)
            if not (
                scalar and (not value.value or (not value.style and value.value.lower() in ("~", "null")))
            ):
                record[key.value] = self.construct_object(value, deep=True)
        return record


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        encoding = codecs.lookup(encoding or "utf-8").name
        with path.open("rb") as file:
            data = file.read((_LARGEST_MIB << 20) + 1)
    except LookupError:
        raise InputError(f"there is no encoding named {encoding}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > _LARGEST_MIB << 20:
        raise InputError(f"{path} is larger than {_LARGEST_MIB} MiB")
    text = UnicodeDammit(data, user_encodings=[encoding, "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not a text file; save a spreadsheet as CSV")
    return text


def parse_yaml(text: str, path: Path) -> Any:
    """JSON is read as YAML too, for the sake of line numbers."""
    if path.suffix.lower() == ".json":  # YAML lacks only its way of escaping an emoji as two halves
        text = re.sub(
            r"(?i)(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", lambda m: json.loads(f'"{m[0]}"'), text
        )
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None


def text(record: Mapping[str, Any], *keys: str) -> str | None:
    """The value of the first of `keys` that has one."""
    for key in keys:
        value = record.get(key)
        if isinstance(value, dict | list):
            raise InputError(f"{key} must be a single value")
        if value is not None and str(value).strip():
            return str(value).strip()
    return None


def flag(record: Mapping[str, Any], key: str) -> bool | None:
    value = text(record, key)
    if value is not None and value.lower() not in _YES | _NO:
        raise InputError(f"{key} must be yes or no, not {value!r}")
    return None if value is None else value.lower() in _YES
