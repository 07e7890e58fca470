PYTHON ?= python3
VENV ?= .venv
RUN = $(VENV)/bin/python
INSTALLED = $(VENV)/.installed

.PHONY: install demo test lint configs

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --constraint constraints-dev.txt --editable ".[dev]"
	touch $@

demo: $(INSTALLED)
	$(RUN) -m spacy project run demo project

test: $(INSTALLED)
	$(RUN) -m pytest

lint: $(INSTALLED)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

# The presets in the package are the source, and configs/ is their copy.
configs:
	cp spacy_promptner/training/configs/*.cfg configs/
