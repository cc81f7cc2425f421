import re
import sys

match = re.fullmatch(r"([1-9]\d*)\n", sys.stdin.read())
sys.exit(
    42 if match and (n := int(match[1])) <= 10**9 and any(n % d == 0 for d in range(2, min(n, 31623))) else 43
)
