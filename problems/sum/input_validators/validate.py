import re
import sys

match = re.fullmatch(r"(0|-?[1-9]\d*) (0|-?[1-9]\d*)\n", sys.stdin.read())
sys.exit(42 if match and all(abs(int(number)) <= 10**18 for number in match.groups()) else 43)
