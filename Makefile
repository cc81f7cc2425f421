PYTHON ?= python3
BIN := .venv/bin
# The tests and benchmarks start thousands of interpreters.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-levels test-install lint bench dist clean

run: $(BIN)/.installed
	$(BIN)/judge run problems/sum problems/sum/submissions/accepted/sum.c

# Two processes for each core, since many tests mostly wait.
test: $(BIN)/.installed
	$(BIN)/pytest --numprocesses $$((2 * $$(nproc))) --maxprocesses 16 --dist loadfile

# The containment and verdict tests again, with parts of the sandbox taken away from the host. Needs root.
test-levels: $(BIN)/.installed
	$(BIN)/pytest -m levels

test-install: dist
	$(BIN)/pytest -m install

lint: $(BIN)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# ONLY names some of tests/benchmarks; PACKAGES, CONPLAG and SOCO are folders of real data.
bench: $(BIN)/.installed
	$(BIN)/python -m tests.benchmarks $(ONLY)

dist: $(BIN)/.installed
	rm -rf dist
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .
	$(BIN)/shiv --quiet --console-script judge --extend-pythonpath --compile-pyc --output-file dist/judge \
		--python "/usr/bin/env $$(basename $$(realpath $(BIN)/python))" dist/*.whl

clean:
	rm -rf .venv dist .*_cache .hypothesis

$(BIN)/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
