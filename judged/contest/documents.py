"""YAML and JSON files, as records of text that know their lines."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from judged.contest.records import Record
from judged.errors import InputError

_NOT_SPACES = {"\t": "tabs", "\xa0": "no-break spaces"}  # no editor shows them


class _Loader(yaml.CBaseLoader):
    """Leaves every scalar as text. YAML's guesses turn 5:00:00 into 18000, and the password 007 into 7."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        record = Record(line=node.start_mark.line + 1)
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in record:
                raise yaml.MarkedYAMLError(
                    problem="a repeated or unreadable key", problem_mark=key.start_mark
                )
            if not _empty(value):
                record[key.value] = self.construct_object(value, deep=True)
        return record


def _empty(node: yaml.Node) -> bool:
    if not isinstance(node, yaml.ScalarNode):
        return False
    return not node.value or (not node.style and node.value.lower() in ("~", "null"))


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
        unseen = [name for char, name in _NOT_SPACES.items() if char in text]
        hint = f"; the file has {' and '.join(unseen)}, which YAML does not take for spaces" if unseen else ""
        raise InputError(f"{path}{line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: {str(error).splitlines()[0]}") from None
