import re
import sys

match = re.fullmatch(r"([1-9]\d*)\n", sys.stdin.read())
sys.exit(42 if match and int(match[1]) <= 10**18 else 43)
