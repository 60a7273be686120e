PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: run quick test lint wheel-check install lock

run: install
	"$(BIN)/dvc" repro

# About a minute, with no downloads or servers. tests/support/quick.py lists what is left out.
quick: install
	"$(BIN)/pytest" --quick --numprocesses 2 --dist loadfile --durations 5

test: install
	"$(BIN)/pytest" --numprocesses 2 --dist loadfile

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

wheel-check: install
	"$(BIN)/python" scripts/wheel_check.py

install: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --no-deps --requirement requirements.lock
	"$(BIN)/python" -m pip install --quiet --no-deps --editable .
	touch $@

# Needs uv. Keeps the versions already in the lock file wherever pyproject.toml allows them.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock
