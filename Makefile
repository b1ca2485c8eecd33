# Needs only make and Python 3.11 or later. Use another Python with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: help setup demo test test-cluster test-oldest test-newest lint format wheel-check clean

help:
	@echo "make demo         install, and watch a synthetic network"
	@echo "make setup        install the development tools"
	@echo "make test         install the development tools, and run the tests"
	@echo "make test-cluster kill a worker and the driver of a Spark cluster on this machine"
	@echo "make test-oldest  run the tests with the oldest versions that pyproject.toml allows"
	@echo "make test-newest  run the tests with the newest Python on PATH and the latest releases"
	@echo "make lint         ruff, mypy and import-linter"
	@echo "make format       reformat the code"
	@echo "make wheel-check  build the wheel, install it elsewhere, and scan a log with it"
	@echo "make clean        remove the environment and the caches"

setup: $(VENV)/.installed-dev

demo: $(VENV)/.installed
	@$(BIN)/streamdet demo

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal -rs $(ARGS)

test-cluster: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -rs tests/spark/cluster.py $(ARGS)

# These two choose their own Python, unless one is given.
test-oldest test-newest:
	bash .ci/test-versions $(@:test-%=%) "$(if $(filter file,$(origin PYTHON)),,$(PYTHON))" $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

wheel-check: $(VENV)/.installed-dev
	bash .ci/wheel-check $(BIN)/python

clean:
	rm -rf $(VENV) build dist .hypothesis .import_linter_cache .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("streamdet needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
