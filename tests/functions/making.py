"""Exercises as a lecturer would leave them."""

from judged.check.starter import start_package
from judged.functions.exercise import exercise_files
from judged.functions.signature import parse_signature

MEAN = "mean(values: list[float]) -> float"


def write_exercise(folder, signature=MEAN, tests=None):
    """`tests` has a call and its answer by the test's name."""
    start_package(folder, exercise_files(parse_signature(signature)))
    settings = folder / "problem.yaml"
    settings.write_text(settings.read_text().replace("time_limit: 2 ", "time_limit: 20 "))
    usual = {"sample/1": ("mean([1, 2, 6])", "3"), "secret/1": ("mean([0.5, 1])", "0.75")}
    for name, (call, answer) in (tests or usual).items():
        (folder / f"data/{name}.in").write_bytes(f"{call}\n".encode())
        (folder / f"data/{name}.ans").write_bytes(f"{answer}\n".encode())
    return folder
