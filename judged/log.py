"""One line per event, on stderr. Events bypass `logging`, which would cost a fifth of a submission's time."""

import json
import logging
import os
import re
import time
from collections import Counter
from contextlib import suppress
from functools import lru_cache

SPARING_LINES = 30
_BARE = re.compile(r"[\w./:@+-]+", re.ASCII)


class _AsEvent(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log_sparingly("error", record.name, source=record.name, reason=self.format(record))


def start_logging() -> None:
    """Makes a library's warnings and tracebacks one line each, too."""
    logging.basicConfig(handlers=[_AsEvent()], format="%(message)s", level=logging.WARNING)


def log(event: str, **fields: object) -> None:
    """Values are quoted where needed, so that nobody's text can forge a field or a line."""
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {event}"
    for name, value in fields.items():
        if value is not None:
            text = str(value)
            line += f" {name}={text if _BARE.fullmatch(text) else json.dumps(text)}"
    with suppress(OSError):  # a full disk or a closed pipe must not stop the judging
        os.write(2, f"{line}\n".encode())


def log_sparingly(event: str, cause: object, **fields: object) -> None:
    """For what a caller can set off at will, and so fill the disk with: a few lines a minute per `cause`."""
    counts = _counts(int(time.monotonic() // 60))
    counts[event, cause] += 1
    if (count := counts[event, cause]) <= SPARING_LINES:
        log(event, **fields, more="not logged this minute" if count == SPARING_LINES else None)


@lru_cache(maxsize=1)
def _counts(minute: int) -> Counter[object]:
    return Counter()
