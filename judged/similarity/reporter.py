"""The process that compares a contest for the daemon.

It reads a JSON list of hand-ins, and writes lines of progress, an empty line and a `SimilarityReport`.
"""

import os
import sys

import msgspec

from judged.similarity.model import DEFAULT_TOP, HandIn, SimilarityReport, progress_text


def main() -> None:
    os.nice(19)  # judging comes first
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start a thread per core, for work that never comes
    from judged.similarity.corpus import Corpus, shortlist
    from judged.similarity.report import render_report

    if not (sent := sys.stdin.buffer.read()).endswith(b"}]") and sent != b"[]":
        sys.exit(1)  # the daemon gave up, and knows why
    hand_ins = msgspec.json.decode(sent, type=list[HandIn])
    del sent
    corpus = Corpus(hand_ins, progress=lambda *step: print(progress_text(*step), flush=True))
    found = corpus.compare()
    page = render_report(corpus, found, DEFAULT_TOP).encode()
    report = SimilarityReport(shortlist(found.pairs, DEFAULT_TOP), len(found.pairs), found.compared, page)
    sys.stdout.buffer.write(b"\n" + msgspec.msgpack.encode(report))


if __name__ == "__main__":
    main()
