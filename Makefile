PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
# The tests start Python hundreds of times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test benchmarks

demo: .venv/installed
	$(BIN)/tabrl train smartcab --out out/demo

test: .venv/installed-dev $(LOWEST)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONHASHSEED=0 $(BIN)/mypy  # what it infers can vary with the hash seed
	$(BIN)/lint-imports
	PYTHONPATH=$(CURDIR) $(LOWEST)/bin/python -m pytest -q tests/test_lowest_bounds.py
	$(BIN)/pytest -n auto --dist loadfile $(ARGS)

benchmarks: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/uv pip install --quiet --python .venv --editable ".[dev]"
	touch $@

# Every dependency at the lowest version that pyproject.toml allows.
$(LOWEST)/installed: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --only-binary :all: -r pyproject.toml --extra video "pytest>=8" "hypothesis>=6.100"
	touch $@
