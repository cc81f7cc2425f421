"""The small package of the check's tests, with its secret tests left to a generator."""

from pathlib import Path

from judged.generate import load_whole
from judged.generate.plan import silently
from judged.generate.record import write_tests
from judged.judging.engine import Engine
from tests.check.making import Draft, c_text

PRINTS = c_text('printf("%ld\\n", atol(argv[1]) % 100);')


class Ruled(Draft):
    def __init__(self, folder, sandbox, cache):
        super().__init__(folder, sandbox, cache)
        (folder.parent / ".git").mkdir()
        self.engine = Engine(sandbox, cache)
        self.write({"data/secret": None, "generators/print.c": PRINTS})

    def rules(self, secret, more=""):
        text = f"solution: /submissions/accepted/right.c\ndata:\n  secret: {{data: {secret}}}\n{more}"
        return self.write({"generators/generators.yaml": text})

    def load(self):
        (work := self.cache / "work").mkdir(exist_ok=True)
        return load_whole(self.folder, work, engine=self.engine)

    def secret(self):
        """Each judged test's input and answer, by name."""
        return {
            test.name.removeprefix("secret/"): tuple(
                Path(f.path).read_text() for f in (test.input, test.answer)
            )
            for test in self.load().problem.root.tests()
            if not test.sample
        }

    def generate(self):
        return write_tests(self.engine, self.folder, self.folder, silently)

    def tree(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in files}
