PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO_DB := --db demo/reviews.db

export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint types model

demo: $(VENV)/.installed
	@rm -rf demo && mkdir demo
	$(BIN)/reviewmill run examples/reviews.csv $(DEMO_DB)
	$(BIN)/reviewmill complaints --limit 5 $(DEMO_DB)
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

# Retrains the bundled models from the folder DATA. docs/model.md says what that holds.
model: build/ninth/README.md build/multilingual-third/README.md
	rm -r plugins/checkpoints
	cp -r build/ninth plugins/checkpoints
	cp -r build/multilingual-third plugins/checkpoints/multilingual
	find plugins/checkpoints -name training.html -delete -o -name seen.npy -delete

TRAIN = $(BIN)/reviewmill train joint --data $(DATA) --out $(@D)

build/teacher/README.md: | $(VENV)/.dev
	$(TRAIN) --recipe teacher

build/first/README.md: build/teacher/README.md
	$(TRAIN) --recipe bundled --teacher build/teacher

build/second/README.md: build/first/README.md
	$(TRAIN) --recipe bundled-second --teacher build/teacher --backbone $(<D)

build/third/README.md: build/second/README.md
	$(TRAIN) --recipe bundled-third --backbone $(<D)

build/fourth/README.md: build/third/README.md
	$(TRAIN) --recipe bundled-fourth --teacher build/teacher --backbone $(<D)

build/fifth/README.md: build/fourth/README.md
	$(TRAIN) --recipe bundled-fifth --teacher build/teacher --backbone $(<D)

build/sixth/README.md: build/fifth/README.md
	$(TRAIN) --recipe bundled-sixth --teacher build/second --backbone $(<D)

build/seventh/README.md: build/sixth/README.md
	$(TRAIN) --recipe bundled-seventh --backbone $(<D)

build/small/README.md: build/seventh/README.md
	$(TRAIN) --recipe bundled-small --backbone $(<D)

build/eighth/README.md: build/small/README.md
	$(TRAIN) --recipe bundled-eighth --backbone $(<D)

build/relu/README.md: build/eighth/README.md
	$(TRAIN) --recipe bundled-relu --backbone $(<D)

build/ninth/README.md: build/relu/README.md
	$(TRAIN) --recipe bundled-ninth --backbone $(<D)

build/multilingual/README.md: build/fifth/README.md
	$(TRAIN) --recipe multilingual --teacher $(<D)

build/multilingual-second/README.md: build/multilingual/README.md build/sixth/README.md
	$(TRAIN) --recipe multilingual-second --teacher build/sixth --backbone $(<D)

build/multilingual-third/README.md: build/multilingual-second/README.md build/eighth/README.md
	$(TRAIN) --recipe multilingual-third --teacher build/eighth --backbone $(<D)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@ $(VENV)/.installed
