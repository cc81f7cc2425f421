"""Accepting, with nextpass.in left in the feedback folder, asks for another run on that input."""

import re
import sys
from pathlib import Path

given, answer, feedback = map(Path, sys.argv[1:4])
output = sys.stdin.buffer.read().strip()


def reject(why):
    (feedback / "judgemessage.txt").write_text(why)
    sys.exit(43)


if given.read_text().startswith("send"):
    if not re.fullmatch(b"[ab]{1,20}", output):
        reject("expected a word of 1 to 20 letters, each a or b")
    (feedback / "nextpass.in").write_bytes(b"receive " + output + b"\n")
elif output != answer.read_bytes().strip():
    reject("the second run printed another number")
sys.exit(42)
