import sys
import threading


def deep(n):
    return deep(n - 1) + 1 if n else 0


task, size = input().split()
n = int(size)
kept = []
if task == "hold":
    kept.append(b"x" * (n << 20))
if task in ("hog", "churn"):
    for i in range(n):
        if task == "churn" and i % 40 == 0:
            kept.clear()
        kept.append(b"x" * (i + (1 << 20)))
if task == "deep":
    sys.setrecursionlimit(10 * n)
    n = deep(n)
if task == "threads":
    for _ in range(n):
        threading.Thread(target=deep, args=(100,)).start()
if task == "fail":
    exit(1)
print(n)
