PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest

.PHONY: demo test benchmarks

demo: .venv/installed
	$(BIN)/tabrl train smartcab --out out/demo

test: .venv/installed-dev $(LOWEST)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PYTHONPATH=$(CURDIR) $(LOWEST)/bin/python -m pytest -q tests/test_lowest_bounds.py
	$(BIN)/pytest -n auto --dist loadfile

benchmarks: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# Every dependency at the lowest version that pyproject.toml allows.
$(LOWEST)/installed: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: -r pyproject.toml --extra video "pytest>=8" "hypothesis>=6.100"
	touch $@
