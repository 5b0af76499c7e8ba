# Every target sets up what it needs, from a bare Python 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest
WORKERS ?= auto
# Containers often set this. The tests start hundreds of processes, and each would compile the league again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install dev init run demo test test-full test-model soak bench lint format docs tables pins

install: .venv/installed
dev: .venv/installed-dev

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps -e .
	@touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	@touch $@

init: install
	$(BIN)/league init $(ARGS)

run: install
	$(BIN)/league run $(ARGS)

demo: install
	$(BIN)/league demo $(ARGS)

test: dev
	$(PYTEST) -n $(WORKERS) -m "not full and not soak and not model" $(ARGS)

test-full: dev
	$(PYTEST) -n $(WORKERS) -m "full and not soak and not model" $(ARGS)

test-model: dev
	$(PYTEST) -m model -s --timeout 0 $(ARGS)

soak: dev
	$(PYTEST) -m soak -s --timeout 0 $(ARGS)

.venv/installed-bench: .venv/installed-dev benchmarks/requirements.txt
	$(BIN)/python -m pip install --quiet -r benchmarks/requirements.txt
	@touch $@

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for machine in agents/*/; do $(BIN)/mypy $$machine || exit 1; done
	$(BIN)/lint-imports

format: dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: dev
	$(BIN)/python -m mkdocs build

tables: dev
	$(BIN)/python -m docs.tools.tables

# Needs uv. `uv pip compile` records no download addresses; `uv lock` would.
COMPILE := uv pip compile --quiet pyproject.toml --universal --python-version 3.11 --no-header --no-annotate
pins:
	$(COMPILE) -o requirements.txt
	$(COMPILE) --extra dev --extra cluster -c requirements.txt -o requirements-dev.txt
	printf 'backtesting\nbacktrader\n' | $(subst pyproject.toml,-,$(COMPILE)) -c requirements-dev.txt -o benchmarks/requirements.txt
