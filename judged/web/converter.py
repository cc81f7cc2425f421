"""The process that does the converting, from stdin to stdout. Its argument: CPU seconds for a job."""

import os
import resource
import signal
import sys

import msgspec
import pygments
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_for_filename

from judged.statements.model import Draft, Listing, Rendered
from judged.worker.framing import frame, frames

_MEMORY_BYTES = 1 << 30


def _statement(draft: Draft) -> Rendered:
    from judged.statements.convert import convert  # the process that only colours sources never needs it

    return convert(draft)


def highlight(listing: Listing) -> Rendered:
    lexer = get_lexer_for_filename(listing.name, stripnl=False)
    return Rendered(pygments.highlight(listing.text, lexer, HtmlFormatter(nowrap=True)))


def main() -> None:
    os.nice(5)
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for request in frames(sys.stdin.buffer):
        job = msgspec.msgpack.decode(request, type=Draft | Listing)
        # Its signal has no handler, so it kills even in the middle of a regular expression.
        signal.setitimer(signal.ITIMER_PROF, float(sys.argv[1]))
        try:
            rendered = _statement(job) if isinstance(job, Draft) else highlight(job)
        except Exception as error:  # a parser may raise anything at all
            rendered = Rendered("", failure=repr(error)[:200])
        sys.stdout.buffer.write(frame(rendered))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
