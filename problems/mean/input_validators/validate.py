import re
import sys

match = re.fullmatch(r"-?\d+( -?\d+){0,99}\n", sys.stdin.read())
sys.exit(42 if match and all(abs(int(number)) <= 1000 for number in match[0].split()) else 43)
