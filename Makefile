PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO_DB := --db demo/reviews.db

export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint types model

demo: $(VENV)/.installed
	@rm -rf demo && mkdir demo
	$(BIN)/reviewmill run examples/reviews.csv $(DEMO_DB)
	$(BIN)/reviewmill query - $(DEMO_DB) < examples/top_complaints.sql
	$(BIN)/reviewmill changes $(DEMO_DB)
	$(BIN)/reviewmill report --out demo/report.html $(DEMO_DB)

test: lint types
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache

types: $(VENV)/.dev
	$(BIN)/mypy

# Retrains the bundled model from the folder DATA. docs/model.md says what that holds.
model: build/bundled/README.md
	rm -r plugins/checkpoints && cp -r build/bundled plugins/checkpoints && rm plugins/checkpoints/training.html

build/teacher/README.md: | $(VENV)/.dev
	$(BIN)/reviewmill train joint --recipe teacher --data $(DATA) --out $(@D)

build/first/README.md: build/teacher/README.md
	$(BIN)/reviewmill train joint --recipe bundled --data $(DATA) --teacher build/teacher --out $(@D)

build/bundled/README.md: build/first/README.md
	$(BIN)/reviewmill train joint --recipe bundled-second --data $(DATA) --teacher build/teacher --backbone $(<D) --out $(@D)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@ $(VENV)/.installed
