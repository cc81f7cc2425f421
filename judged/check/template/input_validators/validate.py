"""Reads one input. Exit status 42 says that it is valid, and any other that it is not."""

import re
import sys

INTEGER = r"(?:0|-?[1-9][0-9]*)"

lines = re.fullmatch(rf"({INTEGER})\n({INTEGER}(?: {INTEGER})*)\n", sys.stdin.read())
assert lines, "expected a line with n, then a line of integers"
n, numbers = int(lines[1]), [int(word) for word in lines[2].split()]
assert 1 <= n <= 1000, "n is out of range"
assert len(numbers) == n, "there are not n integers"
assert all(abs(number) <= 10**9 for number in numbers), "an integer is out of range"
sys.exit(42)
