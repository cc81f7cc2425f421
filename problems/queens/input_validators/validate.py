import re
import sys

match = re.fullmatch(r"([1-9]\d*)\n", sys.stdin.read())
sys.exit(42 if match and 4 <= int(match[1]) <= 8 else 43)
