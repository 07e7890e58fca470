PYTHON ?= python3
VENV ?= .venv
# For `make test-gpu`: the folder with LitBank, and one to work in.
DATA ?= project/assets
OUTPUT ?= project/training/benchmarks
RUN = $(VENV)/bin/python
INSTALLED = $(VENV)/.installed
# Tiny models gain nothing from threads. The tests of a group share a worker, and so its fixtures.
PYTEST = OMP_NUM_THREADS=1 PYTHONPATH="$(CURDIR)/tests/startup" \
	$(RUN) -m pytest --numprocesses 2 --dist loadgroup

# The install compiles nothing, so Python must keep what it compiles, or each process does it anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-all test-gpu lint configs

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --no-compile --constraint constraints-dev.txt --editable ".[dev]"
	touch $@

demo: $(INSTALLED)
	$(RUN) -m spacy project run demo project

test: $(INSTALLED)
	$(PYTEST) -m "not slow"

test-all: $(INSTALLED)
	$(PYTEST)

# It stops first if the GPU cannot be used, since the tests would skip themselves.
test-gpu: $(INSTALLED)
	$(RUN) -c "from spacy_promptner.util.gpus import use_gpu; use_gpu(0)"
	$(RUN) benchmarks/gpu.py run $(DATA) $(OUTPUT)
	$(RUN) -m pytest -m gpu --numprocesses 4 --dist loadgroup

lint: $(INSTALLED)
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy

# configs/ holds the package's presets, written out in full.
configs: $(INSTALLED)
	$(RUN) scripts/write_configs.py
