"""What organisers type or save: its text, the keys and values in it, and the ids made of them."""

import codecs
import hashlib
import re
import unicodedata
from collections.abc import Callable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar

from judged.errors import InputError
from judged.yaml import Record, YamlError, parse_yaml

T = TypeVar("T")

LONGEST_NAME = 200  # of a team or a person
_IDENTIFIER = re.compile(r"(?![.-])[A-Za-z0-9_.-]{1,36}(?<!\.)")  # as CLICS has it; also a safe file name
_LARGEST_MIB = 32
_NUMBER = re.compile(r"\d{0,9}\.?\d{1,9}|\d{1,9}/[1-9]\d{0,8}")
_YES = {"true", "yes", "y", "on", "1", "x"}
_NO = {"false", "no", "n", "off", "0"}


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read((_LARGEST_MIB << 20) + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > _LARGEST_MIB << 20:
        raise InputError(f"{path} is larger than {_LARGEST_MIB} MiB")
    return data


def read_text(path: Path, encoding: str | None = None) -> str:
    return read_encoded(path, encoding)[0]


def read_encoded(path: Path, encoding: str | None = None) -> tuple[str, Callable[[str], bytes]]:
    """A file's text, and a function that encodes text as that file is encoded."""
    import logging

    from bs4.dammit import UnicodeDammit

    try:
        encoding = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise InputError(f"there is no encoding named {encoding}") from None
    logging.getLogger("bs4.dammit").disabled = True  # it would say the same as the error below
    raw = read_bytes(path)
    read = UnicodeDammit(raw, user_encodings=[encoding, "windows-1252"])
    if "\0" in (text := read.unicode_markup or ""):
        raise InputError(f"{path} is not a text file")
    if text and read.contains_replacement_characters:
        raise InputError(f"{path} has letters that are not {encoding}; save it as UTF-8, or give --encoding")
    order_mark = raw[: len(raw) - len(read.markup)]
    return text, lambda new: order_mark + new.encode(read.original_encoding or "utf-8", "replace")


def read_document(path: Path, encoding: str | None = None) -> Any:
    """What a YAML or JSON file holds, as text, lists and `Record`s."""
    try:
        return parse_yaml(read_text(path, encoding))
    except YamlError as error:
        raise InputError(f"{path}: {error}") from None


def plain_key(key: str) -> str:
    """`Start-Time` and `start time` are `start_time`."""
    return re.sub("[- ]", "_", key.strip().lower())


def plain_keys(record: Mapping[str, Any]) -> Record:
    line = record.line if isinstance(record, Record) else 0
    return Record(((plain_key(key), value) for key, value in record.items()), line)


def text(record: Mapping[str, Any], *keys: str) -> str | None:
    """The value of the first of `keys` that has one."""
    for key in keys:
        value = record.get(key)
        if isinstance(value, dict | list):
            raise InputError(f"{key} must be a single value")
        if value is not None and str(value).strip():
            return str(value).strip()
    return None


def single(value: Any) -> str:
    if isinstance(value, dict | list):
        raise InputError("it must be a single value")
    return str(value).strip()


def choice(value: str, choices: Mapping[str, T]) -> T:
    if (key := plain_key(value).replace("_", "-")) not in choices:
        raise InputError(f"{value!r} is not one of {', '.join(choices)}")
    return choices[key]


def names_in(value: Any) -> tuple[str, ...]:
    """A list, or `a,b` as a flag gives it. The name `all` makes it empty."""
    parts = (name.strip() for item in as_list(value) for name in single(item).split(","))
    names = tuple(dict.fromkeys(filter(None, parts)))
    return () if "all" in map(str.lower, names) else names


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def pairs_in(value: Any) -> dict[str, Any]:
    """A mapping, or `a=1,b=2` as a flag gives it."""
    if isinstance(value, dict):
        return value
    pairs = [pair.partition("=") for pair in str(value).split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise InputError("give a number for each name, such as `name: 2` or name=2")
    return {name.strip(): given.strip() for name, _, given in pairs}


def yes_or_no(value: str) -> bool:
    if value.lower() not in _YES | _NO:
        raise InputError(f"it must be yes or no, not {value!r}")
    return value.lower() in _YES


def flag(record: Mapping[str, Any], key: str) -> bool | None:
    value = text(record, key)
    try:
        return None if value is None else yes_or_no(value)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None


def number(what: str, given: object, least: float, most: float) -> Fraction:
    spelled = str(given).strip()
    if _NUMBER.fullmatch(spelled) and least <= float(Fraction(spelled)) <= most:
        return Fraction(spelled)
    raise InputError(f"{what} must be a number such as 1.5, from {least} to {most}, not {spelled!r}")


def check_identifier(value: str, what: str) -> None:
    if not _IDENTIFIER.fullmatch(value):
        raise InputError(f"{value!r} cannot be {what}; use up to 36 letters, digits, '_', '-' and '.'")


def identifier(name: str) -> str:
    """An id for a name. Where it must drop characters, a hash keeps different names apart."""
    name = unicodedata.normalize("NFC", name.casefold())
    if _IDENTIFIER.fullmatch(name):
        return name
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    words = re.findall("[a-z0-9]+", letters) or ["team"]
    return f"{'-'.join(words)[:27]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def made_from_login(id: str, login: str) -> bool:
    """True if a team's id gives this login away."""
    return f"{id.casefold()}-".startswith(f"{identifier(login)}-")


def label(index: int) -> str:
    """A to Z, then AA."""
    return (label(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
