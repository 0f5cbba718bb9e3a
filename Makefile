BIN := .venv/bin
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON ?= python3

.PHONY: setup demo test lint lab bench

setup: .venv/.ready

.venv/.ready: pyproject.toml environment.yml
ifeq ($(CONDA),)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "reprokit needs Python 3.11 or newer: try make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
else
	test -x $(BIN)/python || $(CONDA) env create --yes --prefix "$(CURDIR)/.venv" --file environment.yml
endif
	$(BIN)/python -m pip install --quiet $(shell grep -o 'h2o==.*' environment.yml) -e '.[lightgbm,dask,s3,dev]'
	touch $@

demo: setup
	$(BIN)/reprokit demo

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lab: setup
	REPROKIT_STORE="$${REPROKIT_STORE:-$(CURDIR)/outputs}" $(BIN)/jupyter lab --ip 127.0.0.1

bench: setup
	$(BIN)/python -m benchmarks
