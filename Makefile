PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
NODE := tests/real/node_modules
TOOLS ?= $(HOME)/.cache/flaketui-test-tools

.PHONY: demo test check test-real snapshots sample screenshot accuracy triage-accuracy hunt-accuracy bench

demo: $(VENV)/run-ready
	@$(BIN)/flaketui demo

# Many tests start flaketui anew, which is slow where Python is told to keep no bytecode.
test: $(VENV)/dev-ready
	$(BIN)/python -m compileall -q flaketui
	$(BIN)/pytest -q -n auto --dist worksteal

check: $(VENV)/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# These tests do not mind a busy machine, and take long.
SHARING_CORES := tests/real/test_hunt_patches.py tests/real/test_hunt_javascript.py

# Needs npm, micromamba, tmux and Chromium.
test-real: $(VENV)/dev-ready $(NODE) $(TOOLS)/ready
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[real]'
	$(BIN)/python -m compileall -q flaketui
	$(BIN)/pytest -q -m real -n 2 $(SHARING_CORES)
	FLAKETUI_TOOLS=$(TOOLS) $(BIN)/pytest -q -m real $(addprefix --ignore=,$(SHARING_CORES))

$(NODE): tests/real/package.json
	cd tests/real && npm install --no-audit --no-fund --no-package-lock
	@touch $@

$(TOOLS)/ready: Makefile | $(VENV)/dev-ready
	micromamba create --quiet --yes --prefix $(TOOLS)/env -c conda-forge 'ollama=0.24.0=cpu*' actionlint minio-server
	for file in config.json model.safetensors tokenizer.json tokenizer_config.json; do \
	  $(BIN)/hf download HuggingFaceTB/SmolLM2-135M-Instruct $$file --local-dir $(TOOLS)/smol || exit; \
	done
	@touch $@

# Writes the explorer's snapshots and the golden exports again. Read the diff before you commit.
# The real histories' digests are written only if FLAKETUI_CORPUS is set.
snapshots: $(VENV)/dev-ready
	UPDATE_GOLDEN=1 $(BIN)/pytest -q tests/tui/test_snapshots.py tests/export/test_report.py -k 'snapshot or golden'
	UPDATE_GOLDEN=1 $(BIN)/pytest -q tests/export/test_golden.py -m 'real or not real'

sample: $(VENV)/run-ready
	$(BIN)/python -m sample_db.generate

screenshot: $(VENV)/run-ready
	$(BIN)/flaketui export --db sample_db/shop/flaketui.db --size 132x38 -o docs/explorer.svg

accuracy: $(VENV)/dev-ready
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.conditions
	[ -z "$$FLAKETUI_CORPUS" ] || $(BIN)/python -m benchmarks.constants
	$(BIN)/python -m benchmarks.drafts

# Runs the apps with planted failures in Chromium, which is meant to fail, and scores the labels
# and the diagnoses.
triage-accuracy: $(VENV)/run-ready $(NODE)
	for app in benchmarks/failures/*/ benchmarks/races/*/; do \
	  (cd $$app && NODE_PATH=$(CURDIR)/$(NODE) CHROMIUM=$$(command -v chromium) $(CURDIR)/$(NODE)/.bin/playwright test >/dev/null); \
	done; $(BIN)/python -m benchmarks.triage tests/fixtures/triage benchmarks/failures/*/
	$(BIN)/python -m benchmarks.diagnoses benchmarks/races/*/

# Takes about 45 minutes on two cores. PARTS picks some: planted real unseen pollution bisect.
hunt-accuracy: $(VENV)/dev-ready $(NODE)
	$(BIN)/pip install --quiet --disable-pip-version-check detect-test-pollution==1.2.0 git-bayesect==1.2
	$(BIN)/python -m benchmarks.hunts $(PARTS)

# Writes about 1.5 GB of data to a temporary folder. Needs npm and Chromium for its last part.
bench: $(VENV)/run-ready $(NODE)
	$(BIN)/pip install --quiet --disable-pip-version-check flakeguard==0.9.0
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.sharing
	$(BIN)/python -m benchmarks.visual

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "flaketui needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/run-ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[all]'
	@touch $@

$(VENV)/dev-ready: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[all,dev]'
	@touch $@ $(VENV)/run-ready
