PYTHON ?= $(firstword $(foreach name,python3 python3.14 python3.13 python3.12 python3.11,\
	$(shell $(name) -c 'import sys; sys.version_info >= (3, 11) and print("$(name)")' 2>/dev/null)))
BIN := .venv/bin

.PHONY: run demo test lint bench docs prices setup

run: .venv/.installed
	@$(BIN)/zsx $(ARGS)

demo: .venv/.installed
	@$(BIN)/zsx demo

test: .venv/.installed-dev
	$(BIN)/python -m pytest -q -n 3 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --platform linux
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/lint-imports

bench:
	$(PYTHON) -m bench.install
	$(PYTHON) -m bench $(ARGS)

docs: .venv/.installed
	$(BIN)/python docs/make_keys.py
	$(BIN)/python docs/make_screenshot.py

prices: .venv/.installed-dev
	$(BIN)/python -m zsx.providers.price_export

setup: .venv/.installed-dev

$(BIN)/pip:
	@test -n "$(PYTHON)" || { echo "zsx needs Python 3.11 or newer. Install it, or run: make PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing zsx and its libraries in .venv. This can take a minute."
	@$(BIN)/pip install -q -e .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	@touch $@ .venv/.installed
