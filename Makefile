PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := worker plugins trainer migrations

export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint types

test: lint types
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow setuptools' package-dir mapping, so it reads a tree of links laid out as the wheel is.
types: $(VENV)/.dev
	rm -rf build/typing && mkdir -p build/typing/reviewmill
	ln -s $(abspath $(wildcard src/reviewmill/*) $(PACKAGES)) build/typing/reviewmill
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
