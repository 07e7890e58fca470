PYTHON ?= python3
VENV ?= .venv
RUN = $(VENV)/bin/python
INSTALLED = $(VENV)/.installed
# Tiny models gain nothing from threads. The tests of a group share a worker, and so its fixtures.
PYTEST = OMP_NUM_THREADS=1 $(RUN) -m pytest --numprocesses 2 --dist loadgroup

# The install compiles nothing, so Python must keep what it compiles, or each process does it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-all lint configs

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --no-compile --constraint constraints-dev.txt --editable ".[dev]"
	touch $@

demo: $(INSTALLED)
	$(RUN) -m spacy project run demo project

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

lint: $(INSTALLED)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

# configs/ holds the package's presets, written out in full.
configs: $(INSTALLED)
	$(RUN) scripts/write_configs.py
