import re
import sys

match = re.fullmatch(r"send (0|[1-9]\d*)\n", sys.stdin.read())
sys.exit(42 if match and int(match[1]) < 2**20 else 43)
