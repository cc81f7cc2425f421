"""One line per event, on stderr."""

import json
import logging
import re

_logger = logging.getLogger("judged")
_BARE = re.compile(r"[\w./:@+-]+", re.ASCII)


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return super().format(record).replace("\n", "\\n")  # a library's traceback, too


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    _logger.setLevel(logging.INFO)


def log(event: str, **fields: object) -> None:
    """Values are quoted where needed, so that nobody's text can forge a field or a line."""
    texts = ((name, str(value)) for name, value in fields.items() if value is not None)
    pairs = (f"{name}={text if _BARE.fullmatch(text) else json.dumps(text)}" for name, text in texts)
    _logger.info("%s", " ".join((event, *pairs)))
