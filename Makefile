PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint results

demo: $(VENV)/.installed
	$(BIN)/jvad demo --out demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Status 3 means that some row could not be run, and the page then says so.
results: $(VENV)/.installed
	$(BIN)/jvad bench configs/bench/defaults configs/bench/paper --data "$(DATA)" --out results $(ARGS) || test $$? = 3
	{ sed '/^<!-- jvad bench/q' docs/results.md; tail -n +2 results/results.md; } > results/page.md
	mv results/page.md docs/results.md

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install -q -e '.[dev,cluster]'
	touch $@
