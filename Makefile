PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test lint benchmark

# The demo's driver is meant to crash in some tests, which is exit status 1.
demo: .venv/.base
	$(BIN)/roadtest run cut_in --driver acc --tests 10000 || test $$? -eq 1

# BLAS's idle threads would spin on the cores that the other workers need.
test: export OPENBLAS_NUM_THREADS = 1
# Memory that goes back to the system at once costs a page fault on its next use.
test: export MALLOC_MMAP_THRESHOLD_ = 33554432
test: export MALLOC_TRIM_THRESHOLD_ = 268435456
test: export MALLOC_TOP_PAD_ = 16777216
# Few of the extras' files are ever imported, so those are compiled on first use, and kept.
test: export PYTHONDONTWRITEBYTECODE =
test: .venv/.dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 6 --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports

benchmark: .venv/.benchmark
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/library.py

.venv/.base: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.dev: INSTALL_OPTIONS = --no-compile
.venv/.dev .venv/.benchmark: .venv/.%: .venv/.base
	$(INSTALL) '.[$*]' $(INSTALL_OPTIONS)
	touch $@
