import sys
from pathlib import Path

n = int(Path(sys.argv[1]).read_text())
words = sys.stdin.buffer.read().split()


def reject(why):
    Path(sys.argv[3], "judgemessage.txt").write_text(why)
    sys.exit(43)


if sorted(words) != [b"%d" % column for column in range(1, n + 1)]:
    reject("expected each column exactly once")
for slope in (1, -1):
    if len({int(column) + slope * row for row, column in enumerate(words)}) < n:
        reject("two queens share a diagonal")
sys.exit(42)
