PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint test-weights test-wheel bench

install: .venv/.installed

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("attr_eval needs Python 3.15, and this is %d.%d: run make install PYTHON=python3.15" % sys.version_info[:2])'
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	touch $@

demo: install
	$(BIN)/pytest evals --classes quick --model pixels --model untrained -q
	@echo
	@echo "To go on, activate the environment: source $(BIN)/activate"

test: install
	$(BIN)/pytest -m "not weights" -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test-weights: install
	$(BIN)/pytest -m weights -rs

test-wheel: install
	.ci/check-wheel

bench: install
	$(BIN)/python -m pip install --quiet -e '.[bench]'
	$(BIN)/pytest benchmarks -p benchmark --benchmark-quiet --disable-warnings $(ONLY)
