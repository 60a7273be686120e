VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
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

.venv/installed: requirements.lock pyproject.toml .python-version
	@if [ -d .venv/lib ] && [ ! -d .venv/lib/python$(VERSION) ]; then \
		echo ".venv was not made with Python $(VERSION). Delete it, and run make again." >&2; exit 1; fi
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --no-deps --requirement requirements.lock
	"$(BIN)/python" -m pip install --quiet --no-deps --editable .
	touch $@

# Needs uv. Keeps the versions already in the lock file wherever pyproject.toml allows them.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version $(VERSION) \
		--no-header --no-annotate --quiet --output-file requirements.lock
