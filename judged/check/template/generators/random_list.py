"""Prints one input: `random_list.py N LARGEST SEED`. The same arguments must give the same input."""

import random
import sys

n, largest, seed = map(int, sys.argv[1:])
random.seed(seed)
print(n)
print(*(random.randint(-largest, largest) for _ in range(n)))
