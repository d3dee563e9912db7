PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: demo test check test-real sample screenshot accuracy

demo: $(VENV)/run-ready
	@$(BIN)/flaketui demo

test: $(VENV)/dev-ready
	$(BIN)/pytest -q

check: $(VENV)/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node.js with npm, and tmux.
test-real: $(VENV)/dev-ready
	cd tests/real && npm install --no-audit --no-fund --no-package-lock
	$(BIN)/pytest -q -m real

sample: $(VENV)/run-ready
	$(BIN)/python -m sample_db.generate

screenshot: $(VENV)/run-ready
	$(BIN)/flaketui export --db sample_db/shop/flaketui.db --size 132x38 -o docs/explorer.svg

accuracy: $(VENV)/run-ready
	$(BIN)/python -m benchmarks.accuracy

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "flaketui needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/run-ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[all]'
	@touch $@

$(VENV)/dev-ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[all,dev]'
	@touch $@ $(VENV)/run-ready
